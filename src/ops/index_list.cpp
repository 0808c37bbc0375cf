#include "ops/index_list.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <type_traits>
#include <utility>
#include <vector>

#include <fmt/core.h>
#include <restride/error.hpp>

#include "backend/cpu/threads.hpp"
#include "ops/checks.hpp"
#include "platform/arithmetic.hpp"
#include "runtime/file_guard.hpp"

namespace restride::detail {
namespace {

using i64 = std::int64_t;
using u64 = std::uint64_t;

constexpr i64 word_bits = 64;
// Fewer do not pay for waking a thread.
constexpr i64 task_entries = i64{1} << 16;
// A sparser list is quicker to sort than its bitmap is to clear.
constexpr i64 most_bits_per_entry = 4096;

/// Whether all the indices are from 0 to below `extent`. `read` gives the one at a position.
template <class Read>
bool are_all_below(i64 extent, i64 count, const Read& read) {
  std::atomic<bool> all{true};
  cpu::parallel_for(divide_up(count, task_entries), [&](i64 task) {
    // With no branch and no comparison, the loop is vectorised for any processor.
    const Read own = read;
    const auto last = static_cast<u64>(extent - 1);
    const i64 end = std::min(count, (task + 1) * task_entries);
    u64 signs = 0;
    for (i64 position = task * task_entries; position < end; ++position) {
      const auto index = static_cast<u64>(own(position));
      signs |= index | (last - index);
    }
    if (static_cast<i64>(signs) < 0) all = false;
  });
  return all;
}

/// Says whether any entry is ignored.
template <class Index>
bool read_as(const indexed_axis& call, const any_const_view& list, i64* indices) {
  const auto given = [first = static_cast<const std::byte*>(list.data()),
                      stride = list.stride(0)](i64 position) {
    Index index;
    std::memcpy(&index, first + position * stride, sizeof index);
    return index;
  };
  const i64 turn = std::is_signed_v<Index> && !call.scatters ? call.extent : 0;
  const auto read = [=](i64 position) {
    const auto index = static_cast<i64>(given(position));
    return indices[position] = index + (index < 0 ? turn : 0);
  };
  const std::optional<i64> ignored = call.ignored;
  if (are_all_below(call.extent, list.size(), read) && !ignored) return false;
  bool has_ignored = false;
  for (i64 position = 0; position < list.size(); ++position) {
    if (ignored && std::cmp_equal(+given(position), *ignored)) {
      indices[position] = host_indices::nowhere;
      has_ignored = true;
    } else if (indices[position] < 0 || indices[position] >= call.extent) {
      throw range_error{fmt::format(
          "{}: index {}, at position {}, is out of range for axis {}, whose extent is {}",
          call.operation, +given(position), position, call.axis, call.extent)};
    }
  }
  return has_ignored;
}

template <class Signed>
auto reader(dtype type) {
  return type.is_signed_integer() ? read_as<Signed> : read_as<std::make_unsigned_t<Signed>>;
}

/// Marks the indices in `seen`, and gives bits that were marked already.
u64 mark(std::span<const i64> indices, std::vector<u64>& seen) {
  u64 repeats = 0;
  for (const u64 index : indices) {
    if (index == static_cast<u64>(host_indices::nowhere)) continue;
    const u64 bit = u64{1} << index % word_bits;
    repeats |= seen[index / word_bits] & bit;
    seen[index / word_bits] |= bit;
  }
  return repeats;
}

bool may_repeat(std::span<const i64> indices, i64 extent) {
  const i64 count = std::ssize(indices);
  if (extent / most_bits_per_entry >= count) return true;
  // Each task has a bitmap of its own, and must have more to mark than there is to merge.
  const i64 words = divide_up(extent, word_bits);
  const i64 tasks = std::clamp<i64>(count / std::max(task_entries, words), 1, cpu::thread_count());
  std::vector<std::vector<u64>> seen(tasks);
  std::atomic<u64> repeats{0};
  cpu::parallel_for(tasks, [&](i64 task) {
    seen[task].resize(words);
    const i64 begin = count * task / tasks;
    repeats |= mark(indices.subspan(begin, count * (task + 1) / tasks - begin), seen[task]);
  });
  u64 shared = 0;
  for (i64 task = 1; task < tasks; ++task) {
    for (i64 word = 0; word < words; ++word) {
      shared |= seen[0][word] & seen[task][word];
      seen[0][word] |= seen[task][word];
    }
  }
  return (repeats | shared) != 0;
}

bool serves_as_it_is(const any_const_view& list, i64 extent, const any_const_view& destination) {
  if (list.dtype() != dtype::int64 || memory_of(list).file != nullptr ||
      list.stride(0) != sizeof(i64) ||
      reinterpret_cast<std::uintptr_t>(list.data()) % alignof(i64) != 0 ||
      share_bytes(list, destination)) {
    return false;
  }
  const auto* const first = static_cast<const i64*>(list.data());
  return are_all_below(extent, list.size(), [first](i64 position) { return first[position]; });
}

}  // namespace

host_indices::host_indices(const indexed_axis& into, const any_const_view& list,
                           const any_const_view& destination) {
  const auto count = static_cast<std::size_t>(list.size());
  if (count == 0) return;
  const bool may_ignore_one_in_range = into.ignored.value_or(-1) >= 0;
  if (!may_ignore_one_in_range && serves_as_it_is(list, into.extent, destination)) {
    values_ = {static_cast<const i64*>(list.data()), count};
  } else {
    read_ = std::make_unique_for_overwrite<i64[]>(count);
    const dtype type = list.dtype();
    const file_guard file{{&memory_of(list), 1}};
    has_ignored_ = (type.size() == 1   ? reader<std::int8_t>(type)
                    : type.size() == 2 ? reader<std::int16_t>(type)
                    : type.size() == 4 ? reader<std::int32_t>(type)
                                       : reader<i64>(type))(into, list, read_.get());
    file.require_unchanged();
    values_ = {read_.get(), count};
  }
}

void refuse_repeats(const indexed_axis& into, std::span<const i64> indices) {
  if (!may_repeat(indices, into.extent)) return;
  std::vector<i64> sorted(indices.begin(), indices.end());
  std::erase(sorted, host_indices::nowhere);
  std::ranges::sort(sorted);
  const auto repeated = std::ranges::adjacent_find(sorted);
  if (repeated == sorted.end()) return;
  const auto first = std::ranges::find(indices, *repeated);
  throw overlap_error{fmt::format(
      "{}: index {} is repeated, at positions {} and {}", into.operation, *repeated,
      first - indices.begin(), std::find(first + 1, indices.end(), *repeated) - indices.begin())};
}

void refuse_shared(std::string_view operation, std::span<const i64> read,
                   std::span<const i64> written) {
  std::vector<i64> sorted(written.begin(), written.end());
  std::ranges::sort(sorted);
  for (const i64 index : read) {
    if (index == host_indices::nowhere || !std::ranges::binary_search(sorted, index)) continue;
    throw overlap_error{fmt::format(
        "{}: page {} is both read and written, and the two sides are one pool", operation, index)};
  }
}

}  // namespace restride::detail
