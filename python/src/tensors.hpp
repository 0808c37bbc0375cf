#pragma once

// PyTorch's tensors. No Python code runs on the usual path, since it would be a good part of a
// small copy's time.

#include "operand.hpp"

namespace restride::python {

operand take_tensor(const argument& role, nb::handle tensor, const library& from);
/// A new dense tensor of `like`'s type and device, by the shortest way. Empty if that fails.
std::optional<operand> new_tensor_like(const operand& like, const dims& shape);

/// Refuses a tensor whose use autograd or a tracer would have to record, since they cannot see it.
void refuse_if_recorded(const argument& role, const operand& tensor);
/// Refuses a kept tensor whose storage no longer holds its elements where they were.
void require_same_storage(const argument& role, const operand& tensor);

/// Autograd refuses a saved tensor that has changed, but only if it is told.
void mark_tensor_written(const operand& tensor);

/// Keeps the allocator from reusing the tensor's memory before the work on `stream` has ended.
/// `stream` lasts as long as the process, and its keeper is PyTorch's object for it.
void record_tensor_use(const operand& tensor, const queue& stream);

}  // namespace restride::python
