#include "api/stats/planned_stats.hpp"

#include <cmath>
#include <utility>

#include <fmt/core.h>
#include <restride/error.hpp>

#include "api/access.hpp"
#include "api/axis.hpp"
#include "api/copy_checks.hpp"
#include "api/live_arrays.hpp"
#include "api/placement.hpp"
#include "plan/stats/no_data.hpp"

namespace restride::detail {
namespace {

axis_set reduced_axes(std::string_view operation, int rank, const axis_list& wanted) {
  const std::optional<dims>& listed = wanted.listed();
  if (!listed) return axis_set{}.set();
  axis_set reduced;
  for (const std::int64_t axis : *listed) {
    const int index = resolve_axis(operation, axis, rank);
    if (reduced[index]) {
      throw shape_error{
          fmt::format("{}: axis {} is repeated in {}", operation, index, listed->to_string())};
    }
    reduced.set(index);
  }
  return reduced;
}

void apply_options(stats_problem& problem, const stats_options& options) {
  problem.ddof = options.ddof;
  problem.skip_nan = options.skip_nan;
  if (options.no_data) {
    const auto* real = std::get_if<double>(&options.no_data->value());
    if (real != nullptr && std::isnan(*real)) {
      problem.skip_nan = true;
    } else {
      problem.no_data = no_data_bits(problem.type, *options.no_data);
    }
  }
}

}  // namespace

dims kept_shape(std::string_view operation, const layout& source, const stats_options& options) {
  const dtype type = source.dtype();
  if (type.is_complex() || type.is_opaque()) {
    throw type_error{fmt::format("{}: {} elements have no order; {}", operation, type.name(),
                                 type.is_complex()
                                     ? "view them as real numbers with components"
                                     : "convert them to numbers with the library that made them")};
  }
  if (options.ddof < 0) {
    throw argument_error{fmt::format("{}: ddof is {}, below 0", operation, options.ddof)};
  }
  const axis_set reduced = reduced_axes(operation, source.rank(), options.axis);
  dims shape;
  double bytes = sizeof(kernels::moments);
  for (int axis = 0; axis < source.rank(); ++axis) {
    if (reduced[axis]) continue;
    shape.push_back(source.shape()[axis]);
    bytes *= static_cast<double>(source.shape()[axis]);
  }
  if (bytes >= 0x1p62) {
    throw shape_error{
        fmt::format("{}: results of shape {} fit no device", operation, shape.to_string())};
  }
  return shape;
}

const stats_backend& stats_backend_of([[maybe_unused]] device where) {
#ifdef RESTRIDE_HAS_CUDA
  if (where.kind() == device_kind::cuda) return cuda_stats();
#endif
#ifdef RESTRIDE_HAS_OPENCL
  if (where.kind() == device_kind::opencl) return opencl_stats();
#endif
  return cpu_stats();
}

planned_stats::planned_stats(std::string_view operation, device where, const layout& source,
                             const stats_options& options)
    : where_{where},
      source_{source},
      results_{dtype::float64, kept_shape(operation, source, options)} {
  if (results_.size() == 0) return;
  stats_problem problem =
      simplify_stats(source, reduced_axes(operation, source.rank(), options.axis));
  apply_options(problem, options);
  prepared_ = stats_backend_of(where).prepare(backend_of(where), std::move(problem));
}

std::string planned_stats::describe() const {
  return fmt::format("statistics of {}, into shape {}\n{}", detail::describe(source_, where_),
                     results_.shape().to_string(),
                     prepared_ ? prepared_->describe() : "there are no results");
}

void planned_stats::run(const stream& s, const any_const_view& source,
                        const stats_destination& to) const {
  if (!prepared_) return;
  prepared_->run(access::backend(s), source.size() == 0 ? address{} : first_element(source), to);
  note_use(memory_of(source), s);
}

}  // namespace restride::detail
