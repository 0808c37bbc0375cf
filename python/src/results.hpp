#pragma once

// New arrays: restride's own, and those of the caller's library.

#include <algorithm>
#include <span>
#include <vector>

#include <restride/array.hpp>

#include "request.hpp"

namespace restride::python {

/// An array whose use and freeing are ordered on `home`.
owned_operand allocate(const queue_ptr& home, dtype type, const dims& shape, allocation how);

/// A dense copy on `where`, in an array of restride's own.
operand duplicate(const operand& source, device where);

/// That of the first array on a GPU, if there is one.
inline device device_of_work(std::span<const operand> arrays) {
  const auto on_gpu = std::ranges::find_if(
      arrays, [](const operand& array) { return !array.view.device().is_cpu(); });
  return on_gpu == arrays.end() ? device::cpu() : on_gpu->view.device();
}

/// That of a new array, whose elements are `kept` unless the request names a type.
dtype result_type(const result_request& request, dtype kept);

enum class reach : bool { across_bus, any_device };

/// Where a call writes: the caller's `out`, or else a new dense array. That is of `source`'s
/// library if it can be, and on `source`'s device unless the request names another.
class destination {
 public:
  /// `shape` is that of a new array. An operation that cannot reach its device writes a temporary.
  destination(const result_request& request, const operand& source, const dims& shape, reach able);

  /// Queues `work`, which reads the arrays of `uses` after the first, and returns the call's
  /// result.
  template <class Work>
  nb::object write(std::span<use> uses, const Work& work) const {
    uses[0] = used();
    request_.submit(uses, work);
    return result();
  }

  [[nodiscard]] const any_view& view() const noexcept {
    return (temporary_ ? *temporary_ : array_).view;
  }
  [[nodiscard]] use used() const noexcept {
    return {temporary_ ? &*temporary_ : &array_, is_new_ ? access::create : access::write};
  }
  /// Once it is written.
  [[nodiscard]] nb::object result() const;

 private:
  operand create(const operand& source, const dims& shape, dtype type);

  const result_request& request_;
  bool is_new_;
  nb::object object_;
  const library* adopter_ = nullptr;  ///< The library that takes the array over when it is written.
  nb::handle like_;
  operand array_;
  std::optional<operand> temporary_;
};

}  // namespace restride::python
