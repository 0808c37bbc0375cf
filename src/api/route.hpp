#pragma once

// The ways that elements get from a source to a destination. Making a route prepares all of its
// steps, so whatever a device refuses is refused before anything is written.

#include <memory>
#include <string>
#include <string_view>

#include <restride/any_view.hpp>
#include <restride/stream.hpp>

#include "backend/backend.hpp"

namespace restride::detail {

/// One run of a route. The views have been checked against the plan.
struct copy_call {
  std::string_view operation;  ///< The name that errors start with.
  const stream& queue;
  const any_const_view& source;
  const any_view& destination;
  coefficient uniform;
};

class route : public interface {
 public:
  virtual void run(const copy_call& call) const = 0;
  [[nodiscard]] virtual std::string describe() const = 0;
};

/// Between disjoint views on one device.
std::unique_ptr<route> make_direct_route(device where, const copy_problem& problem,
                                         copy_alignment alignment, plan_effort effort);

/// Between views on one device that may overlap.
std::unique_ptr<route> make_temporary_route(device where, const copy_problem& problem,
                                            copy_alignment alignment);

/// Between two devices, through pinned host memory. An upload does not wait for the stream's
/// earlier work on a device with a `pinned_bus`, so that work must be unable to write the source.
std::unique_ptr<route> make_transfer_route(device from, device to, const copy_problem& problem,
                                           copy_alignment alignment);

/// Between the host and a device with a `pinned_bus`. Each run looks at its host memory: pinned
/// memory is used where it lies, and the rest is staged. These views say which to prepare at once.
std::unique_ptr<route> make_host_route(const any_const_view& source, const any_view& destination,
                                       const copy_problem& problem, copy_alignment alignment);

/// Throws `unsupported_error` if the call's stream is recording a graph. `what` cannot be recorded.
void refuse_capture(const copy_call& call, std::string_view what);

}  // namespace restride::detail
