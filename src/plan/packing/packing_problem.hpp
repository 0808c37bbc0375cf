#pragma once

// Unpacking or packing. The operands are the bytes, and then the numbers.

#include <memory>
#include <vector>

#include "plan/common/copy_problem.hpp"
#include "plan/common/launch.hpp"
#include "plan/packing/sample_formats.hpp"

namespace restride::detail {

struct packing_axis {
  std::int64_t extent = 1;
  std::int64_t byte_stride = 0;
  std::int64_t number_stride = 0;
  std::int64_t channel_stride = 0;
};

struct packing_problem {
  bool packs;
  sample_format format;
  element_operation operation;  ///< Between the samples' type and the numbers. It is never a move.
  std::vector<std::int64_t> channels{};  ///< As a copy's.
  /// At least two. The first, the columns, counts samples, though its stride leads from byte to
  /// byte. The second, the rows, has the numbers' shortest stride among the others.
  std::vector<packing_axis> axes{};

  [[nodiscard]] dtype number_type() const {
    return packs ? operation.source : operation.destination;
  }
  /// Whether the numbers run along the rows.
  [[nodiscard]] bool transposes() const;

  [[nodiscard]] auto owners() const { return std::tie(channels, axes); }
};

/// The layouts have been checked, and have elements.
packing_problem simplify_packing(bool packs, sample_format format, const layout& bytes,
                                 const layout& numbers, const copy_options& options);

/// A box of whole groups, of about so many samples, that makes long runs on both sides.
struct packing_tile {
  std::int64_t columns;
  std::int64_t rows;
};
packing_tile choose_packing_tile(const packing_problem& problem, std::int64_t samples,
                                 std::int64_t fewest_rows);

std::unique_ptr<gpu::launch_plan> plan_launches(const packing_problem& problem,
                                                const gpu::device_traits& traits);

}  // namespace restride::detail
