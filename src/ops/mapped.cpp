#include "ops/mapped.hpp"

#include <algorithm>
#include <functional>
#include <vector>

#include "backend/prepare.hpp"
#include "ops/crossing.hpp"
#include "plan/profile/bus.hpp"
#include "runtime/submit.hpp"

namespace restride::detail {
namespace {

bool is_beyond_bus(const stream& s, const any_const_view& array) {
  return array.device() != s.device() && array.size() != 0;
}

/// The axis with the shortest steps, among the destination's.
int closest_axis(const any_const_view& array, std::span<const index_map> maps) {
  const dims axes = axes_by_stride(array.layout());
  const auto* const found =
      std::ranges::find_if(axes, [&](std::int64_t axis) { return array.shape()[axis] > 1; });
  const int closest = found == axes.end() ? -1 : static_cast<int>(*found);
  const auto stacked =
      std::ranges::find(maps, index_rule::joined, &index_map::source_rule) - maps.begin();
  return closest + (array.rank() < std::ssize(maps) && closest >= stacked ? 1 : 0);
}

host_access access_of(const mapped_call& call) {
  const bool is_download = call.destination.device().is_cpu();
  if (std::ranges::any_of(call.maps, is_download ? &index_map::scatters : &index_map::gathers))
    return host_access::streaming;
  const any_const_view host = is_download ? any_const_view{call.destination} : call.sources[0];
  return run_bytes(host.layout()) >= bus_tuning::shortest_run_bytes &&
                 closest_axis(call.sources[0], call.maps) ==
                     closest_axis(call.destination, call.maps)
             ? host_access::streaming
             : host_access::scattered;
}

void submit_within_reach(const stream& s, const mapped_call& call, bool is_across_bus) {
  const any_const_view destination = call.destination;
  const bool is_in_pairs = call.destinations.size() > 1;
  std::vector<memory> operands;
  operands.reserve(call.sources.size() + call.destinations.size() + 3);
  // The side that a list leads into may have no elements, and so no memory to give the kernel.
  operands.push_back(operand(destination.size() == 0 ? call.sources[0] : destination));
  plan_key key{"mapped",
               destination,
               call.options,
               call.constants.bytes,
               call.constants.vary,
               call.sources.size(),
               is_in_pairs,
               is_across_bus};
  if (is_across_bus) key.add(first_element(destination).alignment());
  if (call.constants.vary) key.add(call.options.channel_axis.value_or(0));
  for (const index_map& map : call.maps)
    key.add(static_cast<int>(map.source_rule), map.before, static_cast<int>(map.destination_rule));
  const auto add = [&](const any_const_view& array, const any_const_view& first,
                       bool has_own_layout) {
    const mapped_operand placed = operand_of(static_cast<int>(operands.size()), array, first);
    operands.push_back(array.size() == 0 ? operands[0] : operand(array));
    if (has_own_layout) key.add(array);
    if (!s.device().is_cpu()) key.add(placed.alignment, placed.buffer);
    return placed;
  };
  std::vector<mapped_operand> sources;
  for (const any_const_view& source : call.sources) {
    const mapped_operand placed = add(source, call.sources[0], !is_in_pairs || sources.empty());
    if (is_in_pairs) sources.push_back(placed);
  }
  std::vector<mapped_operand> destinations;
  for (std::size_t i = 0; is_in_pairs && i < call.destinations.size(); ++i)
    destinations.push_back(add(call.destinations[i], destination, false));
  index_lists lists = call.lists;
  for (const auto& [list, view] : {std::pair{&lists.source, call.device_lists[0]},
                                   {&lists.destination, call.device_lists[1]}}) {
    if (lists.length == 0) break;
    if (view != nullptr)
      *list = {add(*view, *view, true), true, view->dtype(), view->stride(0), list->ignored};
    key.add(list->is_on_device, list->shift, list->ignored.has_value(), list->ignored.value_or(0));
  }
  key.add(lists.length, lists.checks.finds_repeats, lists.checks.finds_shared,
          lists.checks.asserts);
  const auto prepare_work = [&] {
    mapped_copy copy = map_copy(is_in_pairs ? call.sources.first(1) : call.sources, destination,
                                call.maps, call.options, call.constants, lists);
    if (is_in_pairs) copy.join_arrays(static_cast<int>(copy.axes.size()), sources, destinations);
    copy.is_across_bus = is_across_bus;
    return prepare(backend_of(s.device()), copy);
  };
  submit(s, {call.operation, operands, std::array{&call.options}, call.host_bytes}, key,
         std::ref(prepare_work));
}

}  // namespace

void submit_mapped(const stream& s, const mapped_call& call) {
  if (call.sources.size() == 1 && std::ranges::all_of(call.maps, &index_map::is_plain) &&
      (!call.options.late || call.sources[0].device() == call.destination.device()))
    return copy(s, call.sources[0], call.destination, call.options);
  if (call.sources.empty() || call.sources[0].device() == call.destination.device())
    return submit_within_reach(s, call, false);
  std::vector<any_const_view> sources{call.sources.begin(), call.sources.end()};
  std::vector<any_view> destinations{call.destinations.begin(), call.destinations.end()};
  if (destinations.empty()) destinations.push_back(call.destination);
  across_bus(s, call.operation, sources, destinations, access_of(call), [&] {
    const auto is_beyond = [&](const any_const_view& array) { return is_beyond_bus(s, array); };
    submit_within_reach(
        s,
        {call.operation, sources, destinations[0], call.maps, call.options, call.host_bytes,
         call.constants, call.lists, call.device_lists, destinations},
        is_beyond(destinations[0]) || std::ranges::any_of(sources, is_beyond));
  });
}

}  // namespace restride::detail
