#include "ops/mapped.hpp"

#include <algorithm>
#include <functional>
#include <vector>

#include "backend/prepare.hpp"
#include "runtime/submit.hpp"

namespace restride::detail {

void submit_mapped(const stream& s, const mapped_call& call) {
  const any_const_view destination = call.destination;
  const bool is_in_pairs = call.destinations.size() > 1;
  if (call.sources.size() == 1 && std::ranges::all_of(call.maps, &index_map::is_plain))
    return copy(s, call.sources[0], call.destination, call.options);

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
               is_in_pairs};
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
    return prepare(backend_of(s.device()), copy);
  };
  submit(s, {call.operation, operands, std::array{&call.options}, call.host_bytes}, key,
         std::ref(prepare_work));
}

}  // namespace restride::detail
