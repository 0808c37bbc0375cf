#pragma once

// New arrays: restride's own, and those of the caller's library.

#include <restride/array.hpp>
#include <restride/copy.hpp>

#include "arguments.hpp"
#include "ordering.hpp"

/// The keywords that make a `result_request` after `out`, their parameters, and the request.
#define RESTRIDE_RESULT_KEYWORDS                                                           \
  nb::arg("dtype") = nb::none(), nb::arg("device") = nb::none(), RESTRIDE_OPTION_KEYWORDS, \
  RESTRIDE_QUEUEING_KEYWORDS
#define RESTRIDE_RESULT_PARAMETERS                                               \
  nb::handle out, nb::handle type, nb::handle where, RESTRIDE_OPTION_PARAMETERS, \
      nb::handle stream, bool non_blocking
#define RESTRIDE_RESULT_REQUEST(operation)                      \
  result_request {                                              \
    operation, out, type, where, RESTRIDE_OPTIONS(operation), { \
      stream, non_blocking                                      \
    }                                                           \
  }

namespace restride::python {

/// An array whose use and freeing are ordered on `home`.
owned_operand allocate(const queue_ptr& home, dtype type, const dims& shape, allocation how);

/// A dense copy on `where`, in an array of restride's own.
operand duplicate(const operand& source, device where);

/// The arguments that `copy` and its relatives share.
struct result_request {
  std::string_view operation;
  nb::handle out;
  nb::handle type = Py_None;
  nb::handle where = Py_None;
  copy_options options{};
  queueing how{};
  /// The keywords of `out` and `type`.
  std::string_view out_name = "out";
  std::string_view type_name = "dtype";

  /// What `direct` returns. It refuses tensors that autograd or a tracer is following, before it
  /// writes anything, and those go to restride.torch with the operation's `own` arguments.
  template <class Direct, class... Own>
  nb::object or_by_operator(const Direct& direct, nb::handle arrays, Own... own) const {
    try {
      return direct();
    } catch (const std::exception&) {
      nb::object result = by_operator(arrays, nb::make_tuple(own...));
      if (result.is_none()) throw;
      return result;
    }
  }

 private:
  [[nodiscard]] nb::object by_operator(nb::handle arrays, const nb::tuple& own) const;
};

enum class reach : bool { one_device, any_device };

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
    submission{request_.operation, uses, request_.how}.run(work);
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
