#pragma once

// Joins, pads, rolls, gathers, scatters, pages and fills are one problem: a copy in which each axis
// has a rule on each side. The rules lead from an index of the copy to one of a source or to a
// constant, and to one of a destination.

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
  /// The axis selects among that side's arrays, which follow each other along it. Each destination
  /// takes one index. At most one axis of a side has this rule, and one the next.
  joined,
  listed,  ///< Entry `i` of that side's list holds the index.
};

[[nodiscard]] constexpr bool has_margins(index_rule rule) {
  return rule >= index_rule::constant && rule <= index_rule::wrap;
}

struct index_map {
  index_rule source_rule = index_rule::same;
  std::int64_t before = 0;                         ///< Any sign.
  index_rule destination_rule = index_rule::same;  ///< Never one with margins.

  [[nodiscard]] bool gathers() const { return source_rule == index_rule::listed; }
  [[nodiscard]] bool scatters() const { return destination_rule == index_rule::listed; }
  [[nodiscard]] bool has_list() const { return gathers() || scatters(); }
  [[nodiscard]] bool writes_in_order() const { return destination_rule == index_rule::same; }
  [[nodiscard]] bool is_plain() const {
    return source_rule == index_rule::same && writes_in_order();
  }
};

struct mapped_axis : index_map {
  std::int64_t extent = 1;  ///< The destination's, or a list's.
  std::int64_t reach = 0;   ///< The source's extent, where a margin's rule or a list leads into it.
  /// Any sign. Between joined destinations it is only the alignment that they have in common.
  std::int64_t destination_stride = 0;
  bool has_channels = false;  ///< Scales or constants go by the destination's index on this axis.
  /// An edge repeats so many indices, and a reflection keeps them in order. Only merging raises it.
  std::int64_t group = 1;
  std::int64_t destination_reach = 0;  ///< The extent that the destination's list leads into.
};

/// One array of a run.
struct mapped_operand {
  int operand = 0;
  std::int64_t alignment = 0;  ///< Of its first element.
  std::int64_t shift = 0;      ///< From its first element to index zero of the axes.
  int buffer = 0;  ///< One pointer reaches the arrays of a side that have the same number here.
};

struct mapped_source : mapped_operand {
  std::vector<std::int64_t> strides{};  ///< For each axis; any sign.
  std::int64_t joined_extent = 0;       ///< Not 0, if an axis is joined.

  [[nodiscard]] auto owners() const { return std::tie(strides); }
};

/// A list in host memory has been checked. It is int64, in `bindings::host_bytes`, and an entry is
/// negative only if it is ignored. Its `shift` leads to the entry of index zero, wherever it is.
struct index_list : mapped_operand {
  bool is_on_device = false;
  dtype type = dtype::int64;
  std::int64_t stride = sizeof(std::int64_t);
  std::optional<std::int64_t> ignored{};  ///< An entry that leads nowhere, and is no fault.
};

/// What a GPU checks of the lists, besides their ranges.
struct list_checks {
  bool finds_repeats = false;  ///< In the destination's list.
  bool finds_shared = false;   ///< An index that is in both lists.
  bool asserts = false;        ///< A fault stops the device.
};

/// The lists of a call. Those that no axis uses mean nothing.
struct index_lists {
  std::int64_t length = 0;
  index_list source{};
  index_list destination{};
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
  mapped_operand destination{};          ///< The first, if they are joined. All have its shift.
  std::vector<mapped_operand> joined_destinations{};
  index_lists lists{};
  constant_layout constants{};
  std::shared_ptr<const std::vector<std::int64_t>> shared_channels{};  ///< With its slices.
  bool scales_vary = false;
  std::int64_t first_channel = 0;  ///< At index zero of the axis that has channels.
  bool is_across_bus = false;      ///< A side is pinned memory, so a few blocks are enough.

  /// Empty if there is one scale and bias. Otherwise see `coefficient_at`: an entry for each part
  /// of each channel, or of one channel unless `scales_vary`.
  [[nodiscard]] std::span<const std::int64_t> channels() const {
    return shared_channels ? std::span{*shared_channels} : std::span<const std::int64_t>{};
  }
  [[nodiscard]] std::int64_t element_count() const;
  // Each of these gives an axis, or -1.
  [[nodiscard]] int axis_with(index_rule source_rule) const;
  [[nodiscard]] int list_axis() const;
  [[nodiscard]] int destinations_axis() const;
  /// Adds an axis that selects among arrays of one layout, on one side or on both. A side that is
  /// left empty keeps its one array, and steps by `spacing`.
  void join_arrays(int place, std::span<const mapped_operand> its_sources,
                   std::vector<mapped_operand> destinations, std::int64_t spacing = 0);
  /// The bytes of a source that may be read, counted from its index zero.
  [[nodiscard]] byte_range footprint(const mapped_source& source) const;
  /// The bytes from `destination` to each of `joined_destinations`.
  [[nodiscard]] std::vector<std::int64_t> destination_offsets(const bindings& run) const;

  [[nodiscard]] auto owners() const {
    return std::tie(axes, sources, joined_destinations, shared_channels);
  }
};

/// The destination is operand 0, and the sources come next. Each source
/// has the destination's axes, though all may lack a joined one, and there is a map for each. The
/// scales and biases go by the destination's indices, and only their numbers count.
mapped_copy map_copy(std::span<const any_const_view> sources, const any_const_view& destination,
                     std::span<const index_map> maps, const copy_options& options,
                     constant_layout constants = {}, const index_lists& lists = {});

/// An array as an operand, among those of its side that start with `first`.
mapped_operand operand_of(int operand, const any_const_view& array, const any_const_view& first);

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

/// Small elements with gaps between them in the destination go to the row kernel, and any other
/// copy to `gpu::gpu_plan`.
std::unique_ptr<gpu::launch_plan> plan_launches(const placed_copy& copy,
                                                const gpu::device_traits& traits);

}  // namespace restride::detail
