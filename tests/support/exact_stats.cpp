#include "support/exact_stats.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <random>

#include "support/buffer.hpp"
#include "support/random_case.hpp"
#include "support/test_data.hpp"

namespace restride::test {
namespace {

constexpr exact not_a_number = std::numeric_limits<exact>::quiet_NaN();

struct exact_stats {
  exact mean = not_a_number;
  exact var = not_a_number;
  exact min = not_a_number;
  exact max = not_a_number;
  exact magnitude = 0;
};

exact_stats work_out(const std::vector<exact>& values, std::int64_t ddof) {
  exact_stats out;
  if (values.empty() || std::ranges::any_of(values, [](exact x) { return std::isnan(x); })) {
    return out;
  }
  const auto n = static_cast<exact>(values.size());
  out.min = std::ranges::min(values);
  out.max = std::ranges::max(values);
  // Distances from this are exact wherever the values are close together.
  const exact base = std::isinf(out.max - out.min) || std::isinf(out.min)
                         ? 0
                         : std::clamp<exact>(0, out.min, out.max);
  exact sum = 0;
  for (const exact x : values) {
    sum += x - base;
    out.magnitude += std::abs(x) / n;
  }
  out.mean = base + sum / n;
  exact squares = 0;
  for (const exact x : values) squares += (x - base - sum / n) * (x - base - sum / n);
  if (std::ssize(values) > ddof) out.var = squares / (n - static_cast<exact>(ddof));
  return out;
}

bool is_near(double actual, exact wanted, exact slack) {
  if (std::isnan(wanted)) return std::isnan(actual);
  if (actual == static_cast<double>(wanted)) return true;
  const exact grain = slack > 0 ? std::numeric_limits<double>::denorm_min() : 0;
  return std::isfinite(wanted) && std::abs(actual - wanted) <= slack + grain;
}

exact rounded(dtype type, exact value) {
  std::byte element[8];
  store(type, value, element);
  return load(type, element);
}

/// The elements of each result that are not skipped.
std::vector<std::vector<exact>> sort_into_sets(const stats_case& job, dims& kept) {
  const layout& elements = job.elements;
  const auto& listed = job.options.axis.listed();
  dims steps = elements.shape();
  std::int64_t results = 1;
  for (int axis = elements.rank() - 1; axis >= 0; --axis) {
    const auto is_it = [&](auto i) { return i == axis || i == axis - elements.rank(); };
    const bool is_reduced = !listed || std::ranges::any_of(*listed, is_it);
    steps[axis] = is_reduced ? 0 : results;
    if (is_reduced) continue;
    results *= elements.shape()[axis];
    kept.push_back(elements.shape()[axis]);
  }
  std::ranges::reverse(kept);
  exact no_data = not_a_number;
  if (job.options.no_data) {
    no_data =
        std::visit([](auto x) { return static_cast<exact>(x); }, job.options.no_data->value());
    if (elements.dtype().is_float()) no_data = rounded(elements.dtype(), no_data);
  }
  std::vector<std::vector<exact>> sets(results);
  for_each_element(elements, layout{dtype::uint8, elements.shape(), steps},
                   [&](const dims& /*index*/, std::int64_t offset, std::int64_t result) {
                     const exact x = load(elements.dtype(), job.contents.data() + offset);
                     if (x == no_data || (job.options.skip_nan && std::isnan(x))) return;
                     sets[result].push_back(x);
                   });
  return sets;
}

std::function<exact(std::int64_t)> random_values(dice& roll, dtype type) {
  const int bits = static_cast<int>(8 * type.size());
  const int widest = type == dtype::float64 ? 1023 : (type == dtype::float16 ? 15 : 127);
  const int top = type.is_float() ? widest : bits - 1;
  const int bottom = type.is_float() ? -widest - 5 : 1;
  const int size = roll.one_in(2) ? static_cast<int>(roll.between(bottom, top)) : 6;
  const int precision = type.is_float() ? bits * 3 / 4 + 5 : size + 1;
  const int spread = size - (roll.one_in(2) ? static_cast<int>(roll.below(precision)) : 0);
  const exact offset = std::ldexp(roll.pick({0.0L, 0.7L, -0.9L}), size);
  const exact rare = roll.pick<exact>(
      {offset, offset, std::ldexp(0.9L, top), 0, not_a_number, HUGE_VALL, -HUGE_VALL});
  const auto rarity = roll.pick<std::uint64_t>({3000, 100, 3});
  return [=, random = std::mt19937_64{static_cast<std::uint64_t>(roll.below(1000))}](auto) mutable {
    if (random() % rarity == 0) return rare;
    return offset +
           std::ldexp(static_cast<exact>(static_cast<std::int64_t>(random())), spread - 63);
  };
}

}  // namespace

stats_case make_case(const layout& elements, const std::function<exact(std::int64_t)>& value,
                     const stats_options& options) {
  stats_case job{elements, random_bytes(std::max<std::int64_t>(elements.footprint().end, 1), 1),
                 options};
  std::int64_t next = 0;
  for_each_element(elements, elements, [&](const dims& /*index*/, std::int64_t offset, auto) {
    std::byte* const at = job.contents.data() + offset;
    store(elements.dtype(), value(next++), at);
    if (elements.dtype() == dtype::boolean && *at != std::byte{0}) *at = std::byte(next % 255 + 1);
  });
  return job;
}

stats_case random_stats_case(dice& roll, dtype type, std::int64_t elements) {
  const dims shape = random_shape(roll, elements);
  stats_case job =
      make_case(random_layout(roll, type, shape, side::source), random_values(roll, type));
  if (!roll.one_in(5)) {
    dims axes;
    for (const std::int64_t axis : random_permutation(roll, shape.size())) {
      if (!roll.one_in(3)) axes.push_back(roll.one_in(4) ? axis - shape.size() : axis);
    }
    job.options.axis = axes;
  }
  job.options.ddof = roll.pick({0, 0, 1, 3});
  job.options.skip_nan = roll.one_in(3);
  if (roll.one_in(4) && job.elements.size() != 0) {
    const exact first = load(type, job.contents.data() + job.elements.offset());
    if (!type.is_float()) {
      job.options.no_data = first < 0 ? scalar{static_cast<std::int64_t>(first)}
                                      : scalar{static_cast<std::uint64_t>(first)};
    } else if (!std::isnan(first)) {
      job.options.no_data = static_cast<double>(first);
    }
  }
  return job;
}

statistics run(const stream& s, const stats_case& job) {
  buffer source{s, job.contents};
  return stats(s, source.view(job.elements), job.options).get();
}

testing::AssertionResult is_accurate(const stats_case& job, const statistics& actual) {
  const dtype type = job.elements.dtype();
  const auto failure = [&] {
    const auto& axes = job.options.axis.listed();
    return testing::AssertionFailure()
           << type << ' ' << job.elements.shape() << ", strides " << job.elements.strides()
           << ", offset " << job.elements.offset() << ", axes "
           << (axes ? axes->to_string() : "all") << ", skip_nan " << job.options.skip_nan
           << ", no_data " << job.options.no_data.has_value() << ": ";
  };
  dims kept;
  const auto sets = sort_into_sets(job, kept);
  if (actual.shape != kept || actual.count.size() != sets.size()) {
    return failure() << "the shape is " << actual.shape << ", not " << kept;
  }
  const exact bound = type.is_float() && type != dtype::float64 ? 1e-6L : 1e-12L;
  const bool sums_exactly = !type.is_float() && type.size() <= 2;
  for (std::size_t i = 0; i < sets.size(); ++i) {
    exact_stats wanted = work_out(sets[i], job.options.ddof);
    if (sums_exactly && !sets[i].empty()) {
      double sum = 0;
      for (const exact x : sets[i]) sum += static_cast<double>(x);
      wanted.mean = sum / static_cast<double>(sets[i].size());
    }
    const exact deviation = std::sqrt(wanted.var);
    if (actual.count[i] != std::ssize(sets[i]) ||
        !is_near(actual.mean[i], wanted.mean, sums_exactly ? 0 : bound * wanted.magnitude) ||
        !is_near(actual.std[i], deviation, bound * deviation) ||
        !is_near(actual.var[i], wanted.var, 2 * bound * wanted.var) ||
        !is_near(actual.min[i], wanted.min, 0) || !is_near(actual.max[i], wanted.max, 0)) {
      return failure() << std::setprecision(17) << "result " << i << " has count "
                       << actual.count[i] << " for " << sets[i].size() << ", mean "
                       << actual.mean[i] << " for " << wanted.mean << ", std " << actual.std[i]
                       << " for " << deviation << ", var " << actual.var[i] << " for " << wanted.var
                       << ", min " << actual.min[i] << " for " << wanted.min << ", max "
                       << actual.max[i] << " for " << wanted.max;
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace restride::test
