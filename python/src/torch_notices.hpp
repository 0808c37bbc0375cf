#pragma once

// What PyTorch must be told about work on its tensors. Each costs a good part of a small copy.

#include "operand.hpp"

namespace restride::python {

/// Autograd refuses a saved tensor that has changed, but only if it is told.
void mark_tensor_written(const operand& tensor);

/// Keeps the allocator from reusing the tensor's memory before the work on `stream` has ended.
/// `stream` lasts as long as the process, and its keeper is PyTorch's object for it.
void record_tensor_use(const operand& tensor, const queue& stream);

}  // namespace restride::python
