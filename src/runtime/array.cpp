#include <algorithm>
#include <cstring>

#include <fmt/core.h>
#include <optional>
#include <restride/array.hpp>
#include <restride/error.hpp>

#include "backend/access.hpp"
#include "platform/trace.hpp"
#include "runtime/lifetime.hpp"

namespace restride {

/// The memory of an array that has elements.
class detail::owned_block {
 public:
  owned_block(const stream& s, std::int64_t bytes, allocation how) {
    release_finished();
    memory_ = allocate(s, bytes, how);
    if (!how.uninitialized && how.pinned) std::memset(base(), 0, bytes);
    if (!how.uninitialized && !how.pinned) access::backend(s).zero({base()}, bytes);
    if (!s.device().is_cpu()) lifetime_.emplace(memory_, access::lasting_handle(s), how.pinned);
  }

  [[nodiscard]] void* base() const noexcept { return memory_.get(); }

 private:
  static std::shared_ptr<void> allocate(const stream& s, std::int64_t bytes, allocation how) {
    if (how.pinned) return backend_of(s.device()).allocate_pinned(bytes);
    return {access::backend(s).allocate(bytes),
            [s](void* unused) { access::backend(s).deallocate(unused); }};
  }

  std::optional<lifetime> lifetime_;  ///< Where queued work can reach it. It is the last to go.
  std::shared_ptr<void> memory_;
};

namespace {

layout with_aligned_rows(const layout& dense, std::int64_t alignment) {
  const int last = dense.rank() - 1;
  if (last < 1 || dense.size() == 0) return dense;
  dims strides = dense.strides();
  std::int64_t step = strides[last - 1];
  bool overflow = __builtin_add_overflow(step, (alignment - step % alignment) % alignment, &step);
  for (int i = last - 1; i >= 0; --i) {
    strides[i] = step;
    overflow |= __builtin_mul_overflow(step, dense.shape()[i], &step);
  }
  if (overflow) {
    throw shape_error{fmt::format("array: the size of shape {} of {}, pitched, overflows 64 bits",
                                  dense.shape().to_string(), dense.dtype().name())};
  }
  return {dense.dtype(), dense.shape(), strides};
}

/// A view that has its layout, and no memory yet.
any_view lay_out(const stream& s, dtype type, const dims& shape, allocation how) {
  const device where = how.pinned ? device::cpu() : s.device();
  const layout dense{type, shape};
  return detail::make_view<any_view>(
      {.device = where},
      how.pitched ? with_aligned_rows(dense, where.info().row_alignment) : dense);
}

/// It keeps the rank where it can, so that a typed array still has a view.
any_view without_elements(const any_view& old) {
  dims zeros = old.shape();
  std::ranges::fill(zeros, 0);
  if (zeros.empty()) zeros.push_back(0);
  return detail::make_view<any_view>({.device = old.device()}, layout{old.dtype(), zeros});
}

}  // namespace

any_array::any_array(const restride::stream& s, restride::dtype type, const dims& shape,
                     allocation how)
    : stream_{detail::access::make_stream(detail::access::lasting_handle(s))},
      view_{lay_out(s, type, shape, how)} {
  if (view_.size() == 0) return;
  const detail::trace_range traced{"array"};
  // The last row has its padding too, as code that works in whole pitches expects.
  const std::int64_t bytes = shape.empty() ? type.size() : shape[0] * view_.strides()[0];
  block_ = std::make_unique<detail::owned_block>(stream_, bytes, how);
  view_ = detail::make_view<any_view>({view_.device(), block_->base(), true}, view_.layout());
}

any_array::any_array(any_array&& other) noexcept
    : stream_{other.stream_},
      block_{std::move(other.block_)},
      view_{std::exchange(other.view_, without_elements(other.view_))} {}

any_array& any_array::operator=(any_array&& other) noexcept {
  if (this != &other) {
    block_ = std::move(other.block_);
    stream_ = other.stream_;
    view_ = std::exchange(other.view_, without_elements(other.view_));
  }
  return *this;
}

any_array::~any_array() = default;

}  // namespace restride
