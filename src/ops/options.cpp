#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include <fmt/core.h>
#include <restride/copy.hpp>
#include <restride/detail/late_values.hpp>
#include <restride/error.hpp>

#include "ops/calibrate.hpp"
#include "plan/common/simplify.hpp"
#include "platform/float_mode.hpp"

namespace restride {

bool needs_result_type(dtype source, const copy_options& options) {
  return (source.is_integer() || source == dtype::boolean) && detail::is_affine(options);
}

copy_options normalized(copy_options options, const std::vector<double>& mean,
                        const std::vector<double>& deviation) {
  const detail::default_float_mode mode;
  const std::array counts{options.scale.size(), options.bias.size(), mean.size(), deviation.size()};
  const std::size_t most = std::ranges::max(counts);
  if (std::ranges::any_of(counts, [&](std::size_t count) { return count > 1 && count != most; })) {
    throw shape_error{
        fmt::format("scale, bias, mean and std have {}, {}, {} and {} values, which differ",
                    counts[0], counts[1], counts[2], counts[3])};
  }
  if (std::ranges::any_of(deviation, [](double value) { return value == 0 || std::isnan(value); }))
    throw argument_error{"std has a value that is 0 or NaN"};
  return detail::folded(std::move(options), mean, deviation);
}

copy_options detail::folded(copy_options options, const std::vector<double>& mean,
                            const std::vector<double>& deviation) {
  const default_float_mode mode;
  const std::array counts{options.scale.size(), options.bias.size(), mean.size(), deviation.size()};
  const auto at = [](const std::vector<double>& values, std::size_t i, double otherwise) {
    return values.empty() ? otherwise : values[values.size() == 1 ? 0 : i];
  };
  std::vector<double> scale(std::max(counts[0], counts[3]));
  std::vector<double> bias(
      counts[1] + counts[2] == 0 ? 0 : std::max({counts[1], counts[2], counts[3]}));
  for (std::size_t i = 0; i < scale.size(); ++i)
    scale[i] = at(options.scale, i, 1) / at(deviation, i, 1);
  for (std::size_t i = 0; i < bias.size(); ++i)
    bias[i] = (at(options.bias, i, -0.0) - at(mean, i, 0)) / at(deviation, i, 1);
  options.scale = std::move(scale);
  options.bias = std::move(bias);
  return options;
}

copy_options detail::with_late_values(copy_options options, late_values values) {
  options.scale.resize(std::ranges::max(values.on_host, {}, &std::vector<double>::size).size());
  std::iota(options.scale.begin(), options.scale.end(), 0.0);
  options.bias = {1};  // It is lost on imaginary parts, which tells them apart.
  options.late = std::make_shared<const late_values>(std::move(values));
  return options;
}

}  // namespace restride
