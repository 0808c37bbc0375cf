#pragma once

// What gathers, scatters and copies of pages share: a copy with a list on one side or on both.

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <restride/gather.hpp>

#include "plan/mapped/mapped_copy.hpp"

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

/// One side's list, once it has been read if it is on the host.
struct side_list {
  side_list() = default;
  explicit side_list(std::span<const std::int64_t> checked) : exists{true}, on_host{checked} {}

  bool exists = false;
  std::span<const std::int64_t> on_host;
  const any_const_view* on_device = nullptr;
  std::optional<std::int64_t> ignored;
};

/// Lists on the host, of which some entries lead nowhere, as a list on each side.
struct kept_entries {
  /// An entry that leads nowhere on one side then does so on both.
  kept_entries(const side_list& read, const side_list& written, std::int64_t length);
  /// Drops those entries. Gives where each entry now is, or `nowhere`.
  std::vector<std::int64_t> close_up();

  std::vector<std::int64_t> sources;
  std::vector<std::int64_t> destinations;
};

/// The lists have been checked, if they are on the host. The call's own are not used.
void submit_lists(const stream& s, const listed_copy& call, const side_list& read,
                  const side_list& written, std::int64_t length, list_checks checks = {});

/// The same where a list leads into pageable memory, and neither is on the GPU.
void submit_packed(const stream& s, const listed_copy& call, const side_list& read,
                   const side_list& written, std::int64_t length);

[[nodiscard]] inline any_const_view view_of_list(std::span<const std::int64_t> indices) {
  return host_view(static_cast<const void*>(indices.data()), {dtype::int64, {indices.size()}});
}

}  // namespace restride::detail
