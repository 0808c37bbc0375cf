#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string_view>

#include <restride/stream.hpp>

#include "plan/mapped/mapped_copy.hpp"

namespace restride::detail {

/// A mapped copy that has been checked. See `map_copy`.
struct mapped_call {
  std::string_view operation;
  std::span<const any_const_view> sources;
  const any_view& destination;
  std::span<const index_map> maps;
  const copy_options& options;
  std::span<const std::byte> host_bytes{};
  constant_layout constants{};
  index_lists lists{};                                  ///< Those on the device are numbered here.
  std::array<const any_const_view*, 2> device_lists{};  ///< The source's and the destination's.
  /// If there are any, `destination` is the first. Each has a source, and each side has one layout.
  std::span<const any_view> destinations{};
};

/// Either side may be on the host. If a list leads into that side, it is pinned.
void submit_mapped(const stream& s, const mapped_call& call);

}  // namespace restride::detail
