#pragma once

// The one path from an operation to a device. Caching, tracing, the floating-point mode, captures
// and lifetimes are handled here, and nowhere else.

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include <restride/stream.hpp>

#include "core/mapped_file.hpp"
#include "runtime/plan_cache.hpp"

namespace restride::detail {

/// One call of an operation, which has been checked. `bindings` describes the parts.
struct request {
  std::string_view operation;  ///< The name that errors start with, and that a profiler shows.
  std::span<const memory> operands;
  std::span<const copy_options* const> options{};
  std::span<const std::byte> host_bytes{};
};

/// A view as an operand. One with no elements has no memory.
template <class Void>
[[nodiscard]] memory operand(const basic_any_view<Void>& elements) {
  if (elements.size() == 0) return memory{elements.device()};
  const memory& block = memory_of(elements);
  if (block.file != nullptr) block.file->verify_if_whole(elements.size_bytes());
  return block;
}

using preparation = std::function<std::unique_ptr<prepared_work>()>;

/// Runs the work that is cached under `key`. If there is none, `prepare` makes it. Pass a lambda
/// through `std::ref`, so that nothing is allocated.
void submit(const stream& s, const request& call, const plan_key& key, const preparation& prepare);

/// What a public plan holds: work that no cache can evict, and its tables of one call's values.
class fixed_work {
 public:
  fixed_work(const request& planned, const preparation& prepare);

  /// The call has the planned values. It does not allocate, unless the work is a transfer.
  void submit(const stream& s, const request& call) const;
  [[nodiscard]] std::string describe() const { return work_->describe(); }

 private:
  kept<const prepared_work> work_;
  kept<value_tables> values_{std::make_shared<value_tables>()};
};

/// For what a driver does by itself, and so has no plan.
RESTRIDE_EXPORT void submit_command(const stream& s, const request& call,
                                    const std::function<void(const work_call&)>& command);

/// Throws `unsupported_error` if the call is being recorded into a graph. `what` cannot be.
void refuse_capture(const work_call& call, std::string_view what);
/// The same, before there is a call.
void refuse_capture(std::string_view operation, const stream& s, std::string_view what);
inline constexpr std::string_view staged_transfer =
    "a transfer that needs staging, as pageable host memory does,";

/// Throws `range_error` or `overlap_error` if the stream's finished work has met a bad index since
/// this was last asked. Whatever waits for a stream and then hands results to the caller asks, so
/// that they are not taken for right.
void report_index_fault(std::string_view operation, const stream& s);

}  // namespace restride::detail
