#include "ops/listed.hpp"

#include <array>
#include <vector>

#include <fmt/core.h>
#include <restride/detail/rehearsal.hpp>
#include <restride/error.hpp>

#include "ops/checks.hpp"
#include "ops/crossing.hpp"
#include "ops/index_list.hpp"
#include "ops/mapped.hpp"
#include "plan/profile/bus.hpp"
#include "runtime/staging.hpp"
#include "runtime/submit.hpp"

namespace restride::detail {
namespace {

using i64 = std::int64_t;
using entries = std::span<const i64>;

/// A side whose list is on the GPU, wherever it was. The list may change once this has been made.
/// A short list is cached with the call's values instead, but that would hash and keep a long one.
struct uploaded_list {
  uploaded_list(const stream& s, const side_list& given) : side{given} {
    if (given.on_host.empty()) return;
    const any_const_view list = view_of_list(given.on_host);
    copy(s, list, array.emplace(s, dtype::int64, list.shape(), uninitialized));
    if (locate(s, "copy", list) == host_memory::pinned) s.synchronize();
    side.on_host = {};
    side.on_device = &view.emplace(*array);
  }

  side_list side;
  std::optional<any_array> array;
  std::optional<any_const_view> view;
};

/// The CPU's loops follow every entry of a list. A gather's others get zeros.
void submit_kept(const stream& s, const listed_copy& call, kept_entries& kept) {
  const std::vector<i64> positions = kept.close_up();
  submit_lists(s, call, side_list{kept.sources}, side_list{kept.destinations},
               std::ssize(kept.sources));
  std::vector<i64> zeroed;
  for (i64 i = 0; call.destination_list == nullptr && i < std::ssize(positions); ++i) {
    if (positions[i] == host_indices::nowhere) zeroed.push_back(i);
  }
  const any_view& destination = call.destinations[0];
  dims shape = destination.shape();
  shape[call.axis] = std::ssize(zeroed);
  const std::vector<std::byte> zero(destination.dtype().size());
  const any_const_view zeros =
      host_view(static_cast<const void*>(zero.data()), {destination.dtype(), {}}).broadcast(shape);
  submit_lists(
      s,
      {call.operation, {&zeros, 1}, call.destinations, call.axis, nullptr, nullptr, {}, call.how},
      {}, side_list{zeroed}, std::ssize(zeroed));
}

/// What the memory that a list leads into is, if that is the host's and the work a GPU's.
host_memory locate_listed_side(const stream& s, const listed_copy& call) {
  if (s.device().is_cpu()) return host_memory::pinned;
  if (call.source_list != nullptr && call.sources[0].device().is_cpu())
    return locate_all(s, call.operation, call.sources);
  if (call.destination_list != nullptr && call.destinations[0].device().is_cpu())
    return locate_all(s, call.operation, call.destinations);
  return host_memory::pinned;
}

/// The same call, once the lists on the GPU have been fetched.
void submit_with_host_lists(const stream& s, listed_copy call) {
  std::array<std::optional<any_array>, 2> arrays;
  std::array<std::optional<any_const_view>, 2> views;
  const std::array lists{&call.source_list, &call.destination_list};
  for (std::size_t i = 0; i < lists.size(); ++i) {
    const any_const_view* const list = *lists[i];
    if (list == nullptr || list->device().is_cpu()) continue;
    any_array& fetched = arrays[i].emplace(internal_stream(device::cpu()), list->dtype(),
                                           list->shape(), uninitialized);
    copy(s, *list, fetched);
    *lists[i] = &views[i].emplace(fetched);
  }
  submit_listed(s, call);
}

side_list read_side(const listed_copy& call, const indexed_axis& into, const any_const_view* list,
                    host_indices& room) {
  if (list == nullptr) return {};
  side_list side{entries{}};
  if (!list->device().is_cpu()) {
    side.on_device = list;
    side.ignored = call.how.ignore_index;
    return side;
  }
  // A list may lie in any destination, so among several it is always copied.
  room = {into, *list,
          call.destinations.size() == 1 ? any_const_view{call.destinations[0]} : *list};
  side.on_host = room.values();
  if (room.has_ignored()) side.ignored = host_indices::nowhere;
  return side;
}

}  // namespace

kept_entries::kept_entries(const side_list& read, const side_list& written, i64 length) {
  for (i64 i = 0; i < length; ++i) {
    const i64 from = read.exists ? read.on_host[i] : i;
    const i64 to = written.exists ? written.on_host[i] : i;
    const bool is_kept = from != host_indices::nowhere && to != host_indices::nowhere;
    sources.push_back(is_kept ? from : host_indices::nowhere);
    destinations.push_back(is_kept ? to : host_indices::nowhere);
  }
}

std::vector<i64> kept_entries::close_up() {
  std::vector<i64> positions = sources;
  i64 next = 0;
  for (i64& entry : positions) {
    if (entry != host_indices::nowhere) entry = next++;
  }
  std::erase(sources, host_indices::nowhere);
  std::erase(destinations, host_indices::nowhere);
  return positions;
}

void submit_lists(const stream& s, const listed_copy& call, const side_list& read,
                  const side_list& written, i64 length, list_checks checks) {
  const any_view& destination = call.destinations[0];
  for (int axis = 0; axis < destination.rank(); ++axis) {
    if ((axis == call.axis ? length : destination.extent(axis)) == 0) return;
  }
  if (length > bus_tuning::longest_kept_list && s.device().kind() == device_kind::cuda &&
      !(read.on_host.empty() && written.on_host.empty()) && !s.is_capturing()) {
    const uploaded_list from{s, read};
    const uploaded_list to{s, written};
    return submit_lists(s, call, from.side, to.side, length, checks);
  }
  std::array<index_map, max_rank> maps;
  if (read.exists) maps[call.axis].source_rule = index_rule::listed;
  if (written.exists) maps[call.axis].destination_rule = index_rule::listed;
  index_lists lists{.length = length, .checks = checks};
  lists.source.ignored = read.ignored;
  lists.destination.ignored = written.ignored;
  entries on_host = read.on_host.empty() ? written.on_host : read.on_host;
  std::vector<i64> both;
  if (!read.on_host.empty() && !written.on_host.empty()) {
    both.assign(read.on_host.begin(), read.on_host.end());
    both.insert(both.end(), written.on_host.begin(), written.on_host.end());
    on_host = both;
    lists.destination.shift = static_cast<i64>(read.on_host.size_bytes());
  }
  submit_mapped(s, {.operation = call.operation,
                    .sources = call.sources,
                    .destination = destination,
                    .maps = std::span{maps}.first(destination.rank()),
                    .options = call.options,
                    .host_bytes = std::as_bytes(on_host),
                    .lists = lists,
                    .device_lists = {read.on_device, written.on_device},
                    .destinations = call.destinations});
}

void require_list(std::string_view operation, const any_const_view& list) {
  if (!list.dtype().is_integer())
    throw type_error{
        fmt::format("{}: the indices are {}, not integers", operation, list.dtype().name())};
  if (list.rank() == 1) return;
  throw shape_error{fmt::format("{}: the indices have shape {}, but must have one axis", operation,
                                list.shape().to_string())};
}

void submit_listed(const stream& s, const listed_copy& call) {
  i64 length = 0;
  bool has_list_on_gpu = false;
  for (const any_const_view* list : {call.source_list, call.destination_list}) {
    if (list != nullptr) length = list->size();
    if (list == nullptr || list->device().is_cpu()) continue;
    has_list_on_gpu = true;
    require_on(call.operation, "index list", *list, s.device());
    for (const any_view& destination : call.destinations)
      require_disjoint(call.operation, "index list", *list, destination);
  }
  if (rehearsal::is_on()) return;
  const host_memory listed_side = locate_listed_side(s, call);
  const bool is_packed = listed_side != host_memory::pinned;
  if (is_packed) {
    refuse_capture(call.operation, s, staged_transfer);
    if (has_list_on_gpu) return submit_with_host_lists(s, call);
    if (listed_side == host_memory::mixed) s.synchronize();
  }
  const indexed_axis from{call.operation, false, call.axis, call.sources[0].extent(call.axis),
                          call.how.ignore_index};
  const indexed_axis into{call.operation, true, call.axis, call.destinations[0].extent(call.axis),
                          call.how.ignore_index};
  std::array<host_indices, 2> room;
  const side_list read = read_side(call, from, call.source_list, room[0]);
  const side_list written = read_side(call, into, call.destination_list, room[1]);
  const bool checks = written.exists && !call.how.assume_unique;
  if (has_list_on_gpu) {
    return submit_lists(s, call, read, written, length,
                        {checks && (length > 1 || call.is_one_pool), checks && call.is_one_pool,
                         call.how.asserts && s.device().kind() == device_kind::cuda});
  }
  std::optional<kept_entries> kept;
  if (read.ignored || written.ignored) kept.emplace(read, written, length);
  const entries destinations = kept ? kept->destinations : written.on_host;
  if (checks && length != 0) refuse_repeats(into, destinations);
  if (checks && call.is_one_pool)
    refuse_shared(call.operation, kept ? kept->sources : read.on_host, destinations);
  if (is_packed) return submit_packed(s, call, read, written, length);
  if (kept && s.device().is_cpu()) return submit_kept(s, call, *kept);
  submit_lists(s, call, read, written, length);
}

}  // namespace restride::detail
