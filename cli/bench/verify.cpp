// The reference takes a piece of the destination at a time, small enough to stay in the cache:
// gather its source elements one by one, convert them if need be, and compare.

#include "cli/bench/verify.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <mutex>
#include <span>
#include <vector>

#include <fmt/format.h>

#include "cli/bench/numbers.hpp"
#include "cli/bench/parallel.hpp"

namespace restride::cli::bench {
namespace {

constexpr std::byte poison_byte{0xa5};
constexpr std::int64_t piece_elements = 2048;

/// The index of the element at a row-major position.
dims unravel(const dims& shape, std::int64_t position) {
  dims index = shape;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    index[axis] = position % shape[axis];
    position /= shape[axis];
  }
  return index;
}

/// Packs `count` elements, of rank 1 or more, from row-major position `first`. A `KnownSize` other
/// than 0 is the element's size, which turns each memcpy into one move.
template <std::int64_t KnownSize>
void gather_sized(const layout& source, const std::byte* stored, std::int64_t first,
                  std::int64_t count, std::byte* packed) {
  const std::int64_t size = KnownSize != 0 ? KnownSize : source.dtype().size();
  const dims& shape = source.shape();
  const dims& strides = source.strides();
  const int last = shape.size() - 1;
  const std::int64_t step = strides[last];
  dims index = unravel(shape, first);
  std::int64_t offset = source.offset();
  for (int axis = 0; axis <= last; ++axis) offset += index[axis] * strides[axis];

  while (count > 0) {
    const std::int64_t run = std::min(count, shape[last] - index[last]);
    for (std::int64_t i = 0; i < run; ++i, offset += step, packed += size) {
      std::memcpy(packed, stored + offset, size);
    }
    count -= run;
    index[last] += run;
    for (int axis = last; axis > 0 && index[axis] == shape[axis]; --axis) {
      offset += strides[axis - 1] - shape[axis] * strides[axis];
      index[axis] = 0;
      ++index[axis - 1];
    }
  }
}

auto gather_for(dtype type) {
  // clang-format off
  switch (type.size()) {
    case 1:  return gather_sized<1>;
    case 2:  return gather_sized<2>;
    case 4:  return gather_sized<4>;
    case 8:  return gather_sized<8>;
    default: return gather_sized<0>;
  }
  // clang-format on
}

bool needs_float64(dtype type) {
  return type.part() == dtype::float64 || (type.is_integer() && type.size() >= 4);
}

/// `values` holds `parts` numbers for each element from row-major position `first`.
template <class Working>
void scale_and_bias(const copy_case& job, int axis, std::int64_t first, int parts,
                    std::span<double> values) {
  const std::int64_t channels = job.destination.extent(axis);
  std::int64_t run = 1;  // consecutive elements of one channel
  for (int inner = axis + 1; inner < job.destination.rank(); ++inner) {
    run *= job.destination.extent(inner);
  }
  std::int64_t channel = first / run % channels;
  std::int64_t left_in_run = run - first % run;
  for (std::size_t i = 0; i < values.size(); i += parts) {
    const auto scale = static_cast<Working>(job.options.scale[channel]);
    const auto bias = static_cast<Working>(job.options.bias[channel]);
    values[i] = std::fma(static_cast<Working>(values[i]), scale, bias);
    if (parts == 2) values[i + 1] = static_cast<Working>(values[i + 1]) * scale;
    if (--left_in_run == 0) {
      left_in_run = run;
      channel = channel + 1 == channels ? 0 : channel + 1;
    }
  }
}

/// Replaces packed source elements, from row-major position `first`, with the destination's.
void convert(const copy_case& job, std::int64_t first, std::int64_t count, std::byte* packed) {
  const dtype from = job.source.dtype();
  const dtype to = job.destination.dtype();
  const int parts = from.is_complex() ? 2 : 1;
  double numbers[2 * piece_elements];
  const std::span values{numbers, numbers + count * parts};

  decode(from.part(), packed, values);
  if (const auto axis = job.options.channel_axis) {
    const bool wide = needs_float64(from) || needs_float64(to);
    (wide ? scale_and_bias<double> : scale_and_bias<float>)(job, *axis, first, parts, values);
  }
  if (to.is_complex() && !from.is_complex()) {
    for (std::int64_t i = count - 1; i >= 0; --i) {
      numbers[2 * i] = numbers[i];
      numbers[2 * i + 1] = 0;
    }
  }
  encode(to.part(), {numbers, numbers + count * (to.is_complex() ? 2 : 1)}, packed);
}

struct wrong_element {
  std::int64_t position;
  std::string description;
};

std::string hex(const std::byte* bytes, std::int64_t count) {
  const auto* first = reinterpret_cast<const std::uint8_t*>(bytes);
  return fmt::format("{:02x}", fmt::join(first, first + count, " "));
}

std::optional<wrong_element> check_range(const copy_case& job, const std::byte* stored,
                                         const std::byte* destination, std::int64_t begin,
                                         std::int64_t end) {
  const layout source = job.source.rank() > 0 ? job.source : job.source.reshape({1});
  const auto gather = gather_for(source.dtype());
  const std::int64_t size = job.destination.dtype().size();
  std::vector<std::byte> expected(std::min(piece_elements, end - begin) *
                                  std::max(size, source.dtype().size()));
  for (auto first = begin; first < end; first += piece_elements) {
    const std::int64_t count = std::min(piece_elements, end - first);
    gather(source, stored, first, count, expected.data());
    if (job.converts()) convert(job, first, count, expected.data());

    const std::byte* actual = destination + first * size;
    if (std::memcmp(actual, expected.data(), count * size) == 0) continue;
    const auto wrong =
        (std::mismatch(actual, actual + count * size, expected.data()).first - actual) / size;
    return wrong_element{
        first + wrong,
        fmt::format("element {} holds bytes {}, not {}",
                    unravel(job.destination.shape(), first + wrong).to_string(),
                    hex(actual + wrong * size, size), hex(&expected[wrong * size], size))};
  }
  return std::nullopt;
}

bool guard_is_intact(const std::byte* guard) {
  return std::count(guard, guard + guard_bytes, poison_byte) == guard_bytes;
}

}  // namespace

void poison(const copy_case& job, std::byte* guarded) {
  parallel_for(guarded_bytes(job), 1 << 20, [=](std::int64_t begin, std::int64_t end) {
    std::fill(guarded + begin, guarded + end, poison_byte);
  });
}

std::optional<std::string> find_fault(const copy_case& job, const std::byte* stored,
                                      const std::byte* guarded) {
  const std::byte* destination = guarded + guard_bytes;
  if (!guard_is_intact(guarded)) return "bytes before the destination were written";
  if (!guard_is_intact(destination + job.destination_bytes())) {
    return "bytes after the destination were written";
  }

  // Many rows to a thread, since in a transposition the next row reads the same cache lines.
  constexpr std::int64_t elements_per_task = 1 << 19;
  std::mutex earliest_mutex;
  std::optional<wrong_element> earliest;
  parallel_for(job.destination.size(), elements_per_task, [&](auto begin, auto end) {
    const auto wrong = check_range(job, stored, destination, begin, end);
    const std::lock_guard lock{earliest_mutex};
    if (wrong && (!earliest || wrong->position < earliest->position)) earliest = wrong;
  });
  return earliest ? std::optional{earliest->description} : std::nullopt;
}

}  // namespace restride::cli::bench
