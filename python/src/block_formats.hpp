#pragma once

// The keywords of `quantize` and its relatives that make a `block_format`.

#include <array>
#include <vector>

#include <restride/quantize.hpp>

#include "request.hpp"

#define RESTRIDE_FORMAT_KEYWORDS                                                            \
  nb::arg("stored") = nb::none(), nb::arg("pack_axis") = -1, nb::arg("zeros") = nb::none(), \
  nb::arg("tensor_scale") = nb::none()
#define RESTRIDE_FORMAT_PARAMETERS \
  nb::handle stored, nb::handle pack_axis, nb::handle zeros, nb::handle tensor_scale
#define RESTRIDE_FORMAT(operation)                    \
  format_arguments {                                  \
    operation, stored, pack_axis, zeros, tensor_scale \
  }

namespace restride::python {

class format_arguments {
 public:
  format_arguments(std::string_view operation, RESTRIDE_FORMAT_PARAMETERS);

  /// The type of the narrow array that `quantize` makes, from its `dtype`, which may name four
  /// bits.
  [[nodiscard]] nb::handle word_type(nb::handle type, nb::handle out);
  /// PyTorch's pairs of four bits need no `stored`. Any other type that restride only moves is
  /// refused.
  void learn_from(const operand& narrow);
  /// Borrows the zeros and the tensor scale, and adds their uses.
  void take_arrays(const result_request& request, std::vector<use>& uses);

  [[nodiscard]] const block_format& format() const noexcept { return format_; }
  /// Back again, with the caller's arrays.
  [[nodiscard]] nb::dict keywords() const;
  /// For a plan's run. None keeps what was planned.
  [[nodiscard]] format_arguments with(nb::handle zeros, nb::handle tensor_scale) const;

 private:
  void store_as(four_bits kind);

  std::string_view operation_;
  block_format format_;
  std::array<nb::object, 2> given_;
  std::array<std::optional<operand>, 2> arrays_;
};

}  // namespace restride::python
