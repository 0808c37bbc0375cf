#pragma once

// PyTorch's tensors. No Python code runs on the usual path, since it would be a good part of a
// small copy's time.

#include "operand.hpp"

namespace restride::python {

operand take_tensor(const argument& role, nb::handle tensor, const library& from);
/// A new dense tensor of `like`'s type and device, by the shortest way. Empty if that fails.
std::optional<operand> new_tensor_like(const operand& like, const dims& shape);

// Quick questions about this thread. While they say no, nothing follows the operations on tensors.
bool is_grad_enabled(const library& torch);
bool may_have_tangents(const library& torch);
bool may_record_operations(const library& torch);

/// The memory of a tensor that is conjugated or negated lazily does not hold its values.
void refuse_if_lazy(const argument& role, nb::handle tensor, dtype type);
/// A tracer cannot see restride's work, so its replays would lack it.
void refuse_if_traced(std::string_view operation, const library& torch);
/// Refuses a kept tensor whose storage no longer holds its elements where they were.
void require_same_storage(const argument& role, const operand& tensor);

/// Autograd refuses a saved tensor that has changed, but only if it is told.
void mark_tensor_written(const operand& tensor);

/// Keeps the allocator from reusing the tensor's memory before the work on `stream` has ended.
/// `stream` lasts as long as the process, and its keeper is PyTorch's object for it.
void record_tensor_use(const operand& tensor, const queue& stream);

/// For a rehearsal, where it may require a gradient. Nothing if it has no plain memory.
std::optional<operand> look_at_tensor(const argument& role, nb::handle tensor,
                                      const library& torch);

}  // namespace restride::python
