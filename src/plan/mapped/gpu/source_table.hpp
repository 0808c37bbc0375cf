#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "kernels/mapped/mapped_types.hpp"
#include "plan/common/bindings.hpp"
#include "plan/common/encoding.hpp"

namespace restride::detail::gpu {

/// The sources of one launch, in the columns of `source_columns`. A few travel as arguments, so
/// that new addresses upload nothing. More go in the table of values.
struct source_table {
  std::vector<int> operands;
  bool is_one_buffer = true;
  bool wants_table = false;  ///< Only the kernels that read one can stride over their blocks.
  std::vector<std::int64_t> origins;  ///< Without the run's addresses.
  std::vector<kernels::whole_vectors> bounds;
  std::vector<std::uint32_t> starts;
  std::vector<std::int32_t> words;

  [[nodiscard]] static bool fit_arguments(std::size_t sources, std::size_t words) {
    return sources <= kernels::MOST_SOURCES && words <= kernels::SOURCE_WORDS;
  }
  [[nodiscard]] bool fit_arguments() const {
    return !wants_table && fit_arguments(operands.size(), words.size());
  }

  void write_to(kernels::mapped_args& args) const {
    std::ranges::copy(bounds, args.bounds);
    std::ranges::copy(starts, args.starts);
    std::ranges::copy(words, args.words);
  }
  /// Gives where each column starts.
  kernels::column_offsets append_to(std::vector<std::byte>& table, const bindings* run) const {
    std::vector<std::int64_t> bound = origins;
    if (run != nullptr) bind_origins(*run, bound.data());
    return {append_table(table, bound), append_table(table, bounds), append_table(table, starts),
            append_table(table, words)};
  }
  void bind_origins(const bindings& run, std::int64_t* bound) const {
    for (std::size_t i = 0; i < operands.size(); ++i) {
      const address base{run.operands[operands[is_one_buffer ? 0 : i]].base};
      bound[i] = origins[i] + (run.operands[operands[i]] - base);
    }
  }

  [[nodiscard]] auto owners() const { return std::tie(operands, origins, bounds, starts, words); }
};

}  // namespace restride::detail::gpu
