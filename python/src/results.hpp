#pragma once

// New arrays: restride's own, and those of the caller's library.

#include <restride/array.hpp>
#include <restride/copy.hpp>

#include "ordering.hpp"

namespace restride::python {

/// An array whose use and freeing are ordered on `home`.
owned_operand allocate(const queue_ptr& home, dtype type, const dims& shape, allocation how);

/// A dense copy on `where`, in an array of restride's own.
operand duplicate(const operand& source, device where);

/// Where a call writes: the caller's `out`, or else a new dense array like `source`, in its library
/// and on its device.
class destination {
 public:
  /// `shape` is that of a new array. `type`, `options` and `stream` are the caller's arguments.
  destination(std::string_view operation, nb::handle out, const operand& source, const dims& shape,
              nb::handle type, const copy_options& options, nb::handle stream);

  [[nodiscard]] const any_view& view() const noexcept { return array_.view; }
  [[nodiscard]] use used() const noexcept {
    return {&array_, is_new_ ? access::create : access::write};
  }
  /// What the call returns, once its work is queued.
  [[nodiscard]] nb::object result() const;

 private:
  operand create(std::string_view operation, const operand& source, const dims& shape, dtype type,
                 nb::handle stream);

  bool is_new_;
  nb::object object_;
  const library* adopter_ = nullptr;  ///< The library that takes the array over when it is written.
  nb::handle like_;
  operand array_;
};

}  // namespace restride::python
