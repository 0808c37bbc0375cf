#pragma once

// What gathers, scatters and copies of pages share: a copy with a list on one side or on both.

#include <span>
#include <string_view>

#include <restride/gather.hpp>

namespace restride::detail {

/// The arrays have been checked, but not the lists.
struct listed_copy {
  std::string_view operation;
  std::span<const any_const_view> sources;  ///< Of one layout.
  std::span<const any_view> destinations;   ///< Likewise, and as many.
  int axis;
  const any_const_view* source_list;  ///< Null for none.
  const any_const_view* destination_list;
  const copy_options& options;
  const index_options& how;
  bool is_one_pool = false;  ///< Whether some array is on both sides.
};

/// That it holds integers, and has one axis.
void require_list(std::string_view operation, const any_const_view& list);

void submit_listed(const stream& s, const listed_copy& call);

[[nodiscard]] inline any_const_view view_of_list(std::span<const std::int64_t> indices) {
  return host_view(static_cast<const void*>(indices.data()), {dtype::int64, {indices.size()}});
}

}  // namespace restride::detail
