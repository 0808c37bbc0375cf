#pragma once

// A copy made in two steps, through a dense buffer that holds the narrower of the two types.

#include <cstdint>

#include "plan/common/copy_problem.hpp"
#include "plan/copy/boxes.hpp"

namespace restride::detail {

enum class side : std::uint8_t { source, destination };

/// The bytes of an element in the buffer.
std::int64_t buffered_size(const element_operation& operation);

struct split_copy {
  copy_problem pack;    ///< From the box's first element in the source, into the buffer.
  copy_problem unpack;  ///< From the buffer, to the box's first element in the destination.
  std::int64_t buffer_bytes = 0;
  /// Where the box's first element lies in the buffer, and so the address to give both steps.
  std::int64_t buffer_origin = 0;

  [[nodiscard]] auto owners() const { return std::tie(pack, unpack); }
};

/// Splits the part of `problem` within `part`. The buffer has the order and directions that the
/// axes have on the `plain` side, whose step is thus made of long runs. The other side permutes,
/// and also converts if the types are equally wide.
split_copy split(const copy_problem& problem, const box& part, side plain);

}  // namespace restride::detail
