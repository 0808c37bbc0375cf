#pragma once

// The checks and addresses that batches, gathers and fills share.

#include <string_view>

#include <restride/any_view.hpp>

#include "backend/gpu_device.hpp"
#include "backend/prepared_work.hpp"
#include "plan/batch/problems.hpp"

namespace restride::detail {

/// Throws `device_error` unless the view, which messages call `role`, is on `where`.
void require_on(std::string_view operation, std::string_view role, const any_const_view& elements,
                device where);

/// Throws `overlap_error` if the destination overlaps itself.
void require_distinct_elements(std::string_view operation, const any_const_view& destination);

/// Throws `overlap_error` if the views share a byte.
void require_disjoint(std::string_view operation, std::string_view role,
                      const any_const_view& elements, const any_const_view& destination);

[[nodiscard]] bool share_bytes(const any_const_view& a, const any_const_view& b);

/// Gives the views of one call their locations.
class locator {
 public:
  /// `any` is one of them, and has elements.
  explicit locator(const any_const_view& any);
  [[nodiscard]] location operator()(const any_const_view& elements) const;

 private:
  void* base_;  // Null on OpenCL.
};

/// For a device that is not the CPU.
gpu_device& gpu_of(device where);

}  // namespace restride::detail
