#pragma once

// DLPack and the buffer protocol, in both directions.

#include <optional>

#include "operand.hpp"

namespace restride::python {

/// Whether the driver is asked to confirm that an address is a GPU's.
enum class trust : bool { none, full };

any_view view_of(const argument& role, const dlpack::tensor& tensor, trust given);

/// Consumes a capsule of either version.
operand take_capsule(const argument& role, nb::handle capsule);
/// Calls `__dlpack__`. On CUDA the producer makes the default stream wait.
operand take_dlpack(const argument& role, nb::handle array);
/// Empty if there is no buffer, or its elements are not numbers in native byte order.
std::optional<operand> take_buffer(nb::handle array);

nb::tuple dlpack_device(const operand& array);
nb::object export_dlpack(nb::handle view, nb::handle stream, nb::handle max_version,
                         nb::handle to_device, nb::handle copy);
int export_buffer(PyObject* exporter, Py_buffer* buffer, int flags) noexcept;

}  // namespace restride::python
