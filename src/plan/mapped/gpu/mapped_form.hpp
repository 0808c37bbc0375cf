#pragma once

#include <cstdint>
#include <optional>

#include "kernels/mapped/mapped_types.hpp"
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
  [[nodiscard]] std::vector<int> source_operands() const;
  /// Puts an axis straight after another.
  void move_axis(int from, int after);
  /// Cuts an axis with no rule and no channels into equal parts, which make a new last axis.
  void split_axis(int axis, std::int64_t count);

  /// All but the tiling and the run's bindings. Each source gets `extra_words` after its strides.
  [[nodiscard]] kernels::mapped_args encode(int row_rank, int extra_words) const;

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

/// Where the constants or the host's list start in the table of values, after the scales.
[[nodiscard]] std::int64_t host_table_offset(const mapped_copy& copy);

[[nodiscard]] kernels::list_args encode_list(const mapped_copy& copy);

/// The launches that report a repeated index of a scatter's list. Their origin is still to be
/// bound.
std::vector<launch> design_repeat_check(const mapped_copy& copy, const device_traits& traits);

/// Where kernels report a bad index of the copy's list.
[[nodiscard]] inline pointer_role fault_word_of(const mapped_copy& copy) {
  return copy.list.place == list_place::device && !copy.list.checks.asserts ? index_fault_word
                                                                            : no_pointer;
}

/// One launch, and how many instructions it is thought to spend on each element.
struct mapped_design {
  kernel_id kernel;
  std::int64_t blocks;
  int threads;
  std::int64_t shared_bytes;
  double instructions;
  kernels::mapped_args args;
  std::vector<int> sources;  ///< Their operands.
  std::int64_t slots = 0;    ///< That the slot kernel numbers.
};

mapped_design design_slots(mapped_form form, const device_traits& traits);
/// Nothing if no rows fit shared memory.
std::optional<mapped_design> design_rows(const mapped_form& form, const device_traits& traits);

}  // namespace restride::detail::gpu
