// The source and the -D options of each kernel. programs.cmake joins the sources.

#include "backend/opencl/kernels.hpp"

#include <array>
#include <utility>

#include <fmt/core.h>

#include "kernels/batch/piece_types.hpp"
#include "kernels/mapped/unit_types.hpp"
#include "kernels/packing/packing_types.hpp"
#include "kernels/scales/fold_types.hpp"
#include "kernels/stats/types.hpp"

namespace restride::detail::opencl {
namespace {

using namespace kernels;
using gpu::kernel_family;

constexpr char direct_copy[] = {
#include "direct_copy.inc"
};
constexpr char transposing_copy[] = {
#include "transposing_copy.inc"
};
constexpr char tile_copy[] = {
#include "tile_copy.inc"
};
constexpr char batch_transposing[] = {
#include "batch_transposing.inc"
};
constexpr char piece_copy[] = {
#include "piece_copy.inc"
};
constexpr char unit_copy[] = {
#include "unit_copy.inc"
};
constexpr char slot_copy[] = {
#include "slot_copy.inc"
};
constexpr char row_copy[] = {
#include "row_copy.inc"
};
constexpr char find_repeats[] = {
#include "find_repeats.inc"
};
constexpr char fold_scales[] = {
#include "fold_scales.inc"
};
constexpr char calibrate[] = {
#include "calibrate.inc"
};
constexpr char packing[] = {
#include "packing.inc"
};
constexpr char quantize[] = {
#include "quantize.inc"
};
constexpr char stats_integers[] = {
#include "stats_integers.inc"
};
constexpr char stats_floats[] = {
#include "stats_floats.inc"
};
constexpr char stats_wide[] = {
#include "stats_wide.inc"
};
constexpr char stats_shallow[] = {
#include "stats_shallow.inc"
};
constexpr char merge_moments[] = {
#include "merge_moments.inc"
};
constexpr char merge_floats[] = {
#include "merge_floats.inc"
};
constexpr char merge_integers[] = {
#include "merge_integers.inc"
};
constexpr char stats_read[] = {
#include "stats_read.inc"
};
constexpr char resize_strips[] = {
#include "resize_strips.inc"
};
constexpr char resize_pixels[] = {
#include "resize_pixels.inc"
};

std::pair<const char*, std::string> recipe_of(gpu::kernel_id kernel) {
  const auto at = [&](int index) { return kernel.variant(index); };
  const auto copy = [&](int lanes) {
    return fmt::format("-DCONVERSION={} -DSOURCE_SIZE={} -DDESTINATION_SIZE={} -DLANES={}", at(0),
                       at(1), at(2), lanes);
  };
  const auto lanes = [&](int count) {
    return fmt::format("-DCONVERSION={} -DLANES={}", at(0), count);
  };
  const int sources = at(gpu::sources_variant);
  const std::string buffers = fmt::format(
      " -DSOURCES={}{}", sources, (sources & SOURCES_IN_BUFFERS) != 0 ? " -DIN_MANY_BUFFERS" : "");
  const auto reduction = [&](const char* third) {
    return fmt::format("-DSIZE={} -DCOLUMNS={} -D{}={}", at(0), at(1), third, at(2));
  };
  switch (kernel.family()) {
    case kernel_family::direct:
      return {direct_copy,
              fmt::format("{} -DITERATIONS={}", copy(at(3)), direct_iterations(at(3), at(1)))};
    case kernel_family::transposing:
      return {at(gpu::batch_variant) ? batch_transposing : transposing_copy,
              copy(VECTOR_BYTES / at(2)) + " -DTRANSPOSING=1"};
    case kernel_family::tile:
      return {tile_copy,
              fmt::format("{} -DTILED=1 -DSHIFTS_LOADS={}", copy(VECTOR_BYTES / at(2)), at(3))};
    case kernel_family::batch:
      return {piece_copy, lanes(PIECE_LANES)};
    case kernel_family::units:
      return {unit_copy, fmt::format("-DUNIT={} -DRULES={} -DSTRIPED={} -DITERATIONS={}", at(0),
                                     at(1), at(2), unit_iterations(at(0), at(2) != 0))};
    case kernel_family::slots:
      return {slot_copy,
              fmt::format("{} -DITERATIONS={}{}", copy(at(3)), slot_kernel_iterations, buffers)};
    case kernel_family::rows:
      return {row_copy, fmt::format("{} -DUNIT={}{}", lanes(row_kernel_lanes), at(1), buffers)};
    case kernel_family::find_repeats:
      return {find_repeats, ""};
    case kernel_family::fold_scales:
      return {fold_scales, "-DCONVERSION=CONVERSION_WIDE -DLANES=1"};
    case kernel_family::calibrate:
      return {calibrate, lanes(calibrated_lanes(at(0)))};
    case kernel_family::packing:
      return {packing, fmt::format("-DCONVERSION={} -DPACKS={} -DLANES={}", at(0), at(1),
                                   packing_lanes(at(1) != 0))};
    case kernel_family::quantize:
      return {quantize, fmt::format("-DSOURCE_SIZE={} -DDESTINATION_SIZE={} -DFINE_SCALES={} "
                                    "-DFOUR_BITS={} -DDIRECT_SLOTS={} -DTURNS={}",
                                    at(0), at(1), at(2), at(3), at(4), at(5))};
    case kernel_family::reduce_integers:
      return {stats_integers, reduction("UNUSED")};
    case kernel_family::reduce_floats:
      return {stats_floats, reduction("BFLOAT")};
    case kernel_family::reduce_wide:
      return {stats_wide, reduction("INTEGER")};
    case kernel_family::merge:
      return {std::array{+merge_moments, +merge_floats, +merge_integers}.at(at(0)),
              fmt::format("-DSHARES={}", at(0))};
    case kernel_family::reduce_shallow:
      return {stats_shallow, fmt::format("-DSIZE={} -DCONVERSION=CONVERSION_WIDE -DLANES={}", at(0),
                                         int{SHALLOW_LANES})};
    case kernel_family::read:
      return {stats_read, ""};
    case kernel_family::resize_strips:
      return {resize_strips, fmt::format("-DCHANNELS={}", at(0))};
    case kernel_family::resize_pixels:
      return {resize_pixels, ""};
    case kernel_family::memcpy:
      break;
  }
  return {};
}

}  // namespace

program& program_for(context& home, gpu::kernel_id kernel, const gpu::device_traits& traits) {
  const auto [source, names] = recipe_of(kernel);
  return home.find_program(source,
                           fmt::format("-cl-std=CL1.2 -w -DRS_HAS_FLOAT64={:d} -DON_CPU={:d} {}",
                                       traits.has_float64, traits.is_cpu, names));
}

}  // namespace restride::detail::opencl
