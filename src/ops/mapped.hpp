#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include <restride/stream.hpp>

#include "plan/mapped/mapped_copy.hpp"

namespace restride::detail {

/// A join, pad, roll, gather, scatter or fill that has been checked. See `map_copy`.
struct mapped_call {
  std::string_view operation;
  std::span<const any_const_view> sources;
  const any_view& destination;
  std::span<const index_map> maps;
  const copy_options& options;
  std::span<const std::byte> host_bytes{};
  constant_layout constants{};
  const any_const_view* indices = nullptr;
  list_checks checks{};
};

void submit_mapped(const stream& s, const mapped_call& call);

}  // namespace restride::detail
