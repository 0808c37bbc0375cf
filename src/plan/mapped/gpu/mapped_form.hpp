#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>

#include "kernels/mapped/mapped_types.hpp"
#include "plan/mapped/gpu/source_table.hpp"
#include "plan/mapped/mapped_copy.hpp"

namespace restride::detail::gpu {

/// A mapped copy as the kernels number it: with its axes merged, and a move in aligned units.
struct mapped_form : mapped_copy {
  explicit mapped_form(const mapped_copy& copy, std::int64_t widest_unit = kernels::VECTOR_BYTES);

  [[nodiscard]] int rank() const { return static_cast<int>(axes.size()); }
  /// The elements in one step of an axis.
  [[nodiscard]] std::int64_t elements_inside(int axis) const;
  /// How many of the first axes are one run of the destination.
  [[nodiscard]] int dense_rank() const;
  /// The axis that the channels are part of, or -1.
  [[nodiscard]] int channel_axis() const;
  /// Puts an axis straight after another.
  void move_axis(int from, int after);
  /// Cuts an axis with no rule and no channels into equal parts, which make a new last axis.
  void split_axis(int axis, std::int64_t count);

  /// All but the tiling, the sources and the run's bindings.
  [[nodiscard]] kernels::mapped_args encode(int row_rank) const;
  /// Each source gets `extra_words` after its strides.
  [[nodiscard]] source_table tabulate_sources(int extra_words) const;

  /// For each axis, the outermost one of the copy that it holds; -1 if it holds only an element.
  std::vector<int> outermost;
  std::int64_t channel_spacing = 1;  ///< Within `channel_axis`.
  std::int64_t channel_count = 1;
  std::int64_t parts = 1;
  bool has_constant_table = false;
  bool source_unaligned = false;
  bool destination_unaligned = false;

 private:
  void append(const mapped_copy& copy, int axis);
  void widen_unit(std::int64_t bits);
};

/// Without addresses, a kernel reaches only the buffers that it is given.
template <class Operand>
[[nodiscard]] bool is_one_buffer(const std::vector<Operand>& arrays) {
  return std::ranges::all_of(arrays,
                             [&](const Operand& next) { return next.buffer == arrays[0].buffer; });
}

/// Where the constants or the host's list start in the table of values, after the scales.
[[nodiscard]] std::int64_t host_table_offset(const mapped_copy& copy);

// Each is all zeros if that side has no list.
[[nodiscard]] kernels::list_args encode_source_list(const mapped_copy& copy);
[[nodiscard]] kernels::list_args encode_destination_list(const mapped_copy& copy);

[[nodiscard]] inline std::int32_t pointer_to(const index_list& list) {
  return list.is_on_device ? list.operand : int{value_table};
}

/// Adds a run's offsets to the origins of the lists on the device.
template <class Arguments>
void bind_lists(const index_lists& lists, const bindings& run, Arguments& args) {
  if (lists.source.is_on_device)
    args.source_list.origin += run.operands[lists.source.operand].offset;
  if (lists.destination.is_on_device)
    args.destination_list.origin += run.operands[lists.destination.operand].offset;
}

/// Fills a vector with a run's constant, if it has so many bytes and not 0.
inline void bind_pattern(const bindings& run, std::int64_t period, std::uint32_t* pattern) {
  auto* const vector = reinterpret_cast<std::byte*>(pattern);
  for (int i = 0; i < kernels::VECTOR_BYTES && period != 0; ++i)
    vector[i] = run.host_bytes[i % period];
}

/// The launches for `list_checks`, whose lists are still to be bound.
std::vector<launch> design_repeat_check(const mapped_copy& copy, const device_traits& traits);

/// Where kernels report a bad index.
[[nodiscard]] inline pointer_role fault_word_of(const index_lists& lists) {
  const bool may_fail = lists.source.is_on_device || lists.destination.is_on_device;
  return may_fail && !lists.checks.asserts ? index_fault_word : no_pointer;
}

/// One launch, and how many instructions it is thought to spend on each element.
struct mapped_design {
  kernel_id kernel;
  std::int64_t blocks;
  int threads;
  std::int64_t shared_bytes;
  double instructions;
  kernels::mapped_args args;
  source_table sources;
  std::int64_t slots = 0;  ///< That the slot kernel numbers.
};

mapped_design design_slots(mapped_form form, const device_traits& traits);
/// Nothing if no rows fit shared memory.
std::optional<mapped_design> design_rows(const mapped_form& form, const device_traits& traits);

/// Null unless the unit kernel takes the copy, and it is tiny or that would be the fastest.
std::unique_ptr<launch_plan> plan_in_units(const mapped_form& form, const device_traits& traits,
                                           const std::function<double()>& clocks_of_others);

/// It takes any copy, in as many launches as it needs.
std::unique_ptr<launch_plan> plan_in_slots_or_rows(const mapped_copy& copy,
                                                   const device_traits& traits);

/// Null unless the row kernel takes the copy in one launch, and would beat mapping each element.
std::unique_ptr<launch_plan> plan_in_rows(const mapped_copy& copy, const device_traits& traits);

}  // namespace restride::detail::gpu
