#pragma once

// Joins, pads, rolls, gathers, scatters and fills are one problem: a copy in which each axis has a
// rule that leads from an index of the destination to one of a source, or to a constant.

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "plan/common/copy_problem.hpp"
#include "plan/common/launch.hpp"

namespace restride::detail {

enum class index_rule : std::uint8_t {
  same,
  // These four read index `i - before`. They differ in what lies outside the source.
  constant,
  edge,
  reflect,
  wrap,
  joined,     ///< The sources follow each other. Only one axis has this, and no other has a list.
  gathered,   ///< Reads the index that entry `i` of the list holds.
  scattered,  ///< Reads index `i`, and writes the one that entry `i` holds.
};

[[nodiscard]] constexpr bool has_margins(index_rule rule) {
  return rule >= index_rule::constant && rule <= index_rule::wrap;
}
[[nodiscard]] constexpr bool has_list(index_rule rule) {
  return rule == index_rule::gathered || rule == index_rule::scattered;
}

struct index_map {
  index_rule rule = index_rule::same;
  std::int64_t before = 0;  ///< Any sign.
};

struct mapped_axis : index_map {
  std::int64_t extent = 1;              ///< The destination's, or a list's.
  std::int64_t reach = 0;               ///< The extent that a margin's rule or a list leads into.
  std::int64_t destination_stride = 0;  ///< Any sign.
  bool has_channels = false;  ///< Scales or constants go by the destination's index on this axis.
  /// An edge repeats so many indices, and a reflection keeps them in order. Only merging raises it.
  std::int64_t group = 1;
};

/// One array of a run.
struct mapped_operand {
  int operand = 0;
  std::int64_t alignment = 0;  ///< Of its first element.
  std::int64_t shift = 0;      ///< From its first element to index zero of the axes.
};

struct mapped_source : mapped_operand {
  std::vector<std::int64_t> strides{};  ///< For each axis; any sign.
  std::int64_t joined_extent = 0;       ///< Not 0, if an axis is joined.

  [[nodiscard]] auto owners() const { return std::tie(strides); }
};

enum class list_place : std::uint8_t {
  host,      ///< Checked indices, negative only if ignored, as int64 in `bindings::host_bytes`.
  device,    ///< Unchecked ones, in an operand.
  operands,  ///< The operands are pairs, and an index is how far a destination is from the first.
};

/// What a GPU does about a list's entries.
struct list_checks {
  std::optional<std::int64_t> ignored{};  ///< An entry that leads nowhere, and is no fault.
  bool finds_repeats = false;             ///< In a scatter's list on the device.
  bool asserts = false;                   ///< A fault stops the device.
};

/// Its `shift` leads to the entry of index zero, wherever the list is.
struct index_list : mapped_operand {
  list_place place = list_place::host;
  dtype type = dtype::int64;
  std::int64_t stride = sizeof(std::int64_t);
  list_checks checks{};
};

/// What `bindings::host_bytes` holds, where there is no list.
struct constant_layout {
  /// Of one constant: a destination's element, or for a move a part that repeats to make one. With
  /// 0, the constant is zero.
  std::int64_t bytes = 0;
  bool vary = false;  ///< Whether there is one for each channel.
};

/// It has at least one element.
struct mapped_copy {
  element_operation operation;  ///< A move's elements may have any size.
  /// Innermost in the destination first, and not merged. If `in_pairs`, the first holds the two
  /// parts of a complex number.
  std::vector<mapped_axis> axes{};
  bool in_pairs = false;
  std::vector<mapped_source> sources{};  ///< With none, every element is a constant.
  mapped_operand destination{};
  index_list list{};
  constant_layout constants{};
  std::shared_ptr<const std::vector<std::int64_t>> shared_channels{};  ///< With its slices.
  bool scales_vary = false;
  std::int64_t first_channel = 0;  ///< At index zero of the axis that has channels.

  /// Empty if there is one scale and bias. Otherwise see `coefficient_at`: an entry for each part
  /// of each channel, or of one channel unless `scales_vary`.
  [[nodiscard]] std::span<const std::int64_t> channels() const {
    return shared_channels ? std::span{*shared_channels} : std::span<const std::int64_t>{};
  }
  [[nodiscard]] std::int64_t element_count() const;
  /// The axis with this rule, or -1.
  [[nodiscard]] int axis_with(index_rule rule) const;
  [[nodiscard]] int list_axis() const;
  /// The bytes of a source that may be read, counted from its index zero.
  [[nodiscard]] byte_range footprint(const mapped_source& source) const;
  /// Unless the list is on the device.
  [[nodiscard]] std::int64_t index_at(const bindings& run, std::int64_t entry) const;

  [[nodiscard]] auto owners() const { return std::tie(axes, sources, shared_channels); }
};

/// The destination is operand 0, the sources come next, and then a list on the device. Each source
/// has the destination's axes, though all may lack a joined one, and there is a map for each. The
/// scales and biases go by the destination's indices, and only their numbers count.
mapped_copy map_copy(std::span<const any_const_view> sources, const any_const_view& destination,
                     std::span<const index_map> maps, const copy_options& options,
                     constant_layout constants = {}, const any_const_view* indices = nullptr);

/// An ordinary copy, whose source is operand 0 and whose destination is operand 1. Nothing if its
/// scales go by more than one axis.
std::optional<mapped_copy> as_mapped(const placed_copy& copy);

/// Indices of an axis with margins, whose elements are evenly spaced in the source.
struct margin_run {
  std::int64_t end;           ///< It may lie past the axis's.
  std::int64_t source_index;  ///< Of the first; -1 for the constant.
  std::int64_t step;          ///< 1, 0 or -1.
};

/// The longest that starts at `index`.
[[nodiscard]] margin_run run_from(const mapped_axis& axis, std::int64_t index);

/// The part from `begin` to `end` of one axis, which is not a complex number's. Where that is one
/// run or lies in one source, its rule becomes `same`, and a run of constants loses its source.
[[nodiscard]] mapped_copy slice_of(mapped_copy whole, int axis, std::int64_t begin,
                                   std::int64_t end);

std::unique_ptr<gpu::launch_plan> plan_launches(const mapped_copy& copy,
                                                const gpu::device_traits& traits);

/// Null unless the row kernel takes the copy in one launch, and would beat mapping each element.
std::unique_ptr<gpu::launch_plan> plan_in_rows(const mapped_copy& copy,
                                               const gpu::device_traits& traits);

}  // namespace restride::detail
