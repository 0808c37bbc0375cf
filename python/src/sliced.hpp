#pragma once

// Arrays that have a shape, a type and slicing, but no memory of their own: those of HDF5 and Zarr.

#include <optional>

#include <restride/blocks.hpp>

#include "operand.hpp"

namespace restride::python {

/// Nothing if the array is not of that kind.
std::optional<operand> take_sliced(const argument& role, nb::handle array);

/// A read-only NumPy array of what the view covers.
operand read_whole(const operand& sliced);

bool are_one_sliced_array(const operand& a, const operand& b);

/// `part` is the operand's own view, or another of its elements.
stored_view stored_view_of(const operand& array, const any_view& part);

/// `memory` is None, a number of bytes, or text such as "256M".
block_options to_block_options(std::string_view operation, nb::handle memory);

/// A copy of which either side is sliced. It is made with the GIL, and run without.
class sliced_copy {
 public:
  sliced_copy(std::string_view operation, const operand& source, const any_view& read,
              const operand& destination, const any_view& written, const copy_options& options,
              block_options how);

  void operator()(const stream& s) const;

 private:
  std::string_view operation_;
  block_copy pair_;
  block_options how_;
  bool overlaps_;
};

}  // namespace restride::python
