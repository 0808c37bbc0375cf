#pragma once

#include "exit_gate.hpp"
#include "operand.hpp"

namespace restride::python {

void bind_views(nb::module_& module);
void bind_copies(nb::module_& module);
void bind_batches(nb::module_& module);
void bind_gathers(nb::module_& module);
void bind_joins(nb::module_& module);
void bind_quantize(nb::module_& module);
void bind_pack(nb::module_& module);
void bind_frames(nb::module_& module);
void bind_statistics(nb::module_& module);
void bind_files(nb::module_& module);
void bind_torch_kernels(nb::module_& module);
void bind_probe(nb::module_& module);

}  // namespace restride::python
