#pragma once

// The CPU cuts a mapped copy into parts. A box is an ordinary copy, which suits long runs of one
// source and sources that must be transposed. Any other part is made in bands: see band_plan.hpp.

#include <optional>
#include <vector>

#include "plan/mapped/mapped_copy.hpp"

namespace restride::detail::cpu {

/// In a part that is not a box, a joined axis and those inside it fit one cell.
std::vector<mapped_copy> cut_into_parts(const mapped_copy& whole);

/// The ordinary copy that a part is, if it is one. It starts at the shifts of the part's operands.
/// If the part has a list, this is the copy of one entry.
std::optional<copy_problem> as_box(const mapped_copy& part);

}  // namespace restride::detail::cpu
