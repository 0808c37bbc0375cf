#pragma once

// An array of any library, as restride sees it.

#include <nanobind/nanobind.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <restride/any_view.hpp>
#include <restride/blocks.hpp>
#include <restride/error.hpp>
#include <restride/stream.hpp>

#include "dlpack_abi.hpp"

namespace restride::python {

namespace nb = nanobind;

/// A stream, and the Python object that keeps a borrowed one in being, or else None.
struct queue {
  nb::object keeper;
  restride::stream stream;
  bool is_borrowed = false;
};
using queue_ptr = std::shared_ptr<const queue>;

/// The numbers are those of `Kind` in _libraries.py.
enum class library_kind : std::uint8_t { own, numpy, torch, cupy, jax, other };

/// What is known of the types of one library. It lasts as long as the process.
struct library {
  library_kind kind;
  nb::object adapter;  ///< A `Library` of _libraries.py.
  const dlpack::exchange_api* exchange = nullptr;
};

/// Python's `View`.
struct operand {
  any_view view;
  const library* from = nullptr;
  nb::object origin{};  ///< The caller's array.
  queue_ptr home{};     ///< The stream that orders its use, where its library has no current one.
  nb::object owner{};   ///< Keeps the memory.
  nb::object opaque_type{};      ///< The library's name for elements that restride only moves.
  nb::object storage{};          ///< A tensor's, whose memory can be moved, cut short or freed.
  const void* anchor = nullptr;  ///< Where `storage`, or else `origin`, had its memory when taken.
  /// For an array with no memory of its own. `view` then has addresses that lead nowhere.
  std::shared_ptr<const sliceable> sliced{};
  bool read_only = false;
  bool hides_fields = false;        ///< Its records have bytes that belong to other fields.
  bool is_retyped = false;          ///< Its elements may not be of `origin`'s type.
  bool has_unknown_stream = false;  ///< Its library cannot be made to wait for restride.

  /// Whether another library may be given its addresses.
  [[nodiscard]] bool has_own_memory() const {
    return !sliced && detail::memory_of(view).file == nullptr;
  }
  [[nodiscard]] operand with(const any_view& elements) const {
    operand result = *this;
    result.view = elements;
    return result;
  }
};

/// Python's `Array`.
struct owned_operand : operand {};

/// Names an argument in messages.
struct argument {
  std::string_view operation;
  std::string_view name;

  /// "copy: out " and then `problem`.
  [[nodiscard]] std::string says(std::string_view problem) const;
};

/// Whether a copy of the elements will do, for an array whose own memory restride cannot read.
enum class snapshot : bool { refused, allowed };

/// Borrows the elements of any array. What may be a snapshot is read-only.
operand take(const argument& role, nb::handle array, snapshot policy = snapshot::allowed);
/// The same, but refuses what may not be written.
operand take_writable(const argument& role, nb::handle array);
/// As those two, but an array that can only be sliced stays `sliced`, and is not read.
operand take_unread(const argument& role, nb::handle array, bool is_written);
/// Makes an operand fit to be kept after the call that took it.
operand lasting(operand array);
/// Checks at each use that a kept operand's memory is still where it was, and learns of the work
/// that its library has queued since.
void refresh(const argument& role, operand& kept);
/// Whether the elements lie within `bytes` from `first`.
bool lies_within(const any_view& elements, const void* first, std::int64_t bytes);
/// The error for a kept operand whose memory has gone.
argument_error has_moved(const argument& role);

/// With no library in it, as `array_file::foreign_type` has it.
std::string name_of_opaque_type(nb::handle type);
/// Opaque elements of two types have the same size at best, and are never converted.
void require_same_opaque_type(std::string_view operation, const operand& source,
                              const operand& destination);

/// An attribute of a module of this package.
nb::object package_attribute(const char* module, const char* name);

/// A function of this package, found at its first call. Finding it may release the GIL, which in a
/// static's initialiser would deadlock with a second thread.
struct package_function {
  const char* module;
  const char* name;
  PyObject* found = nullptr;

  template <class... Arguments>
  nb::object operator()(Arguments&&... arguments) {
    if (found == nullptr) found = package_attribute(module, name).release().ptr();
    return nb::handle{found}(std::forward<Arguments>(arguments)...);
  }
};

/// A string that is cheap to look up. It is never freed.
inline nb::handle interned(const char* text) {
  return PyUnicode_InternFromString(text);
}

}  // namespace restride::python
