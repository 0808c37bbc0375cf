#pragma once

#include <span>
#include <string_view>

#include "probe/workbench.hpp"

namespace restride::detail::probing {

/// Times and checks one row, whose test, and width, footprint or stride, are already set.
using measurement = void (*)(workbench& bench, probe_result& row);

void measure_read_single(workbench& bench, probe_result& row);
void measure_read_linear(workbench& bench, probe_result& row);
void measure_read_uncached(workbench& bench, probe_result& row);
void measure_read_random(workbench& bench, probe_result& row);
void measure_read_uncoalesced(workbench& bench, probe_result& row);
void measure_write_linear(workbench& bench, probe_result& row);
void measure_copy(workbench& bench, probe_result& row);
void measure_memcpy(workbench& bench, probe_result& row);
void measure_triad(workbench& bench, probe_result& row);
void measure_footprint(workbench& bench, probe_result& row);
void measure_stride(workbench& bench, probe_result& row);
void measure_latency(workbench& bench, probe_result& row);
void measure_launch_latency(workbench& bench, probe_result& row);
/// The test's name gives the direction and the kind of host memory.
void measure_transfer(workbench& bench, probe_result& row);

/// Reads until the device's clocks have risen.
void wake_up(workbench& bench);

/// `restride::probe`, on a target that a test may have tampered with.
probe_report run_probe(target& device, const probe_options& options);

}  // namespace restride::detail::probing
