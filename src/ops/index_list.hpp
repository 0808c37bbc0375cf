#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include <restride/gather.hpp>

namespace restride::detail {

/// Where the indices of a gather or a scatter lead.
struct indexed_axis {
  std::string_view operation;
  bool scatters;
  int axis;
  std::int64_t extent;
  std::optional<std::int64_t> ignored{};
};

/// A list in host memory, checked, as int64. An entry that is ignored becomes `nowhere`, and no
/// other is negative.
class host_indices {
 public:
  static constexpr std::int64_t nowhere = -1;

  host_indices() = default;
  /// Throws `range_error` for an index out of range. The list may lie in `destination`.
  host_indices(const indexed_axis& into, const any_const_view& list,
               const any_const_view& destination);

  [[nodiscard]] std::span<const std::int64_t> values() const { return values_; }
  [[nodiscard]] bool has_ignored() const { return has_ignored_; }

 private:
  std::unique_ptr<std::int64_t[]> read_;  ///< Null where the caller's list serves as it is.
  std::span<const std::int64_t> values_;
  bool has_ignored_ = false;
};

// Each of these throws `overlap_error`, and passes over entries that lead nowhere.
void refuse_repeats(const indexed_axis& into, std::span<const std::int64_t> indices);
void refuse_shared(std::string_view operation, std::span<const std::int64_t> read,
                   std::span<const std::int64_t> written);

}  // namespace restride::detail
