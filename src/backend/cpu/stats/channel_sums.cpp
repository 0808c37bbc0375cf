#include "backend/cpu/stats/channel_sums.hpp"

#include <algorithm>
#include <limits>

#include "platform/arithmetic.hpp"

namespace restride::detail::cpu {
namespace {

using kernels::moments;

constexpr double infinity = std::numeric_limits<double>::infinity();
// The rows of one call of the vector loops should stay in the second cache, with the next call's.
constexpr std::int64_t tile_bytes = std::int64_t{32} << 10;
// A lane's elements in one chunk. They bound the rounding errors of its sums.
constexpr std::int64_t narrow_chunk_rows = 16384;
constexpr std::int64_t wide_chunk_rows = 2048;
// Wide types are summed again if the squares exceed those about the mean by more than this factor.
constexpr double most_cancellation = 16;

}  // namespace

channel_sums::channel_sums(const stats_problem& problem, source_axis channels, bool is_aligned)
    : problem_{problem},
      channels_{channels},
      size_{problem.type.size()},
      sweeper_{sweeper_for(problem.type)},
      is_exact_{!problem.type.is_float() && size_ <= 2},
      is_wide_{problem.type == dtype::float64 || (problem.type.is_integer() && size_ > 2)},
      is_direct_{is_aligned && (channels.extent == 1 || channels.stride == size_)},
      no_data_{std::numeric_limits<double>::quiet_NaN()},
      chunk_(channels.extent) {
  if (sweeper_.add == nullptr) return;
  if (problem.no_data) {
    decode(problem.type, reinterpret_cast<const std::byte*>(&*problem.no_data), 0, 1, &no_data_);
  }
  const std::int64_t count = channels.extent;
  const bool rows_touch =
      problem.reduced.empty() || problem.reduced.front().stride == count * size_;
  const auto is_wasteful = [&](std::int64_t width) {
    return width < sweeper_.strip ||
           (rows_touch && round_up(width, sweeper_.strip) * 8 > width * 9);
  };
  while (is_wasteful(fold_ * count)) ++fold_;
  width_ = fold_ * count;
  rows_at_once_ = std::clamp<std::int64_t>(tile_bytes / (width_ * size_), 16, max_sweep_rows);
  for (auto* lanes : {&pivot_, &sum_, &squares_, &low_, &high_, &values_}) {
    lanes->resize(round_up(width_, sweeper_.strip));
  }
}

void channel_sums::compute(const std::byte* base, std::int64_t begin, std::int64_t end,
                           moments* out) {
  if (begin == end) std::fill_n(out, channels(), kernels::no_moments());
  const std::int64_t step = fold_ * (is_wide_ ? wide_chunk_rows : narrow_chunk_rows);
  for (std::int64_t at = begin; at < end; at += step) {
    const std::int64_t count = std::min(step, end - at);
    list_runs(problem_, at, at + count, runs_);
    compute_chunk(base, count, at == begin ? out : chunk_.data());
    if (at != begin)
      std::transform(out, out + channels(), chunk_.data(), out, kernels::merge_moments);
  }
}

void channel_sums::compute_chunk(const std::byte* base, std::int64_t count, moments* out) {
  const auto n = static_cast<double>(count);
  if (sweeper_.add != nullptr) {
    if (!is_exact_) {
      decode(problem_.type, base + runs_.front().offset, channels_.stride, channels(),
             pivot_.data());
    }
    sum_chunk(base);
    bool cancels = false;
    for (std::int64_t c = 0; is_wide_ && c < channels(); ++c) {
      cancels |= sum_[c] * sum_[c] > n * squares_[c] * (1 - 1 / most_cancellation);
    }
    if (cancels) {
      for (std::int64_t c = 0; c < channels(); ++c) pivot_[c] += sum_[c] / n;
      sum_chunk(base);
    }
  }
  for (std::int64_t c = 0; c < channels(); ++c) {
    if (sweeper_.add == nullptr || !is_trusted(c)) {
      out[c] = careful_moments(problem_, base + c * channels_.stride, runs_);
    } else if (is_exact_) {
      const auto exact = [c](const auto& lanes) { return static_cast<std::int64_t>(lanes[c]); };
      out[c] = kernels::moments_of_integers(count, exact(sum_), exact(squares_), exact(low_),
                                            exact(high_), 0);
    } else {
      out[c] = kernels::moments_about(pivot_[c], count, sum_[c], squares_[c], low_[c], high_[c]);
    }
  }
}

bool channel_sums::is_trusted(std::int64_t channel) const {
  const double low = low_[channel];
  const double high = high_[channel];
  return squares_[channel] < infinity && !(low <= no_data_ && no_data_ <= high) &&
         (kernels::scale_for(low, high) == 1 || (low == 0 && high == 0));
}

void channel_sums::sum_chunk(const std::byte* base) {
  for (std::int64_t column = channels(); column < width_; ++column) {
    pivot_[column] = pivot_[column - channels()];
  }
  if (const std::int64_t repeated = std::ssize(pivot_) - width_; repeated != 0) {
    std::copy_backward(pivot_.begin() + width_ - sweeper_.strip, pivot_.begin() + width_,
                       pivot_.end());
  }
  std::ranges::fill(sum_, 0);
  std::ranges::fill(squares_, 0);
  std::ranges::fill(low_, infinity);
  std::ranges::fill(high_, -infinity);
  for (const run& line : runs_) add_run(base + line.offset, line);
  add_packed();
  collect_lanes();
}

void channel_sums::add_run(const std::byte* first, const run& line) {
  const std::int64_t row_bytes = channels() * size_;
  std::int64_t done = 0;
  if (is_direct_ && (fold_ == 1 || line.stride == row_bytes)) {
    done = line.count / fold_ * fold_;
    add_rows(first, line.count / fold_, line.stride * fold_);
  }
  // Whatever is left is packed into dense rows.
  const std::int64_t room = std::min(rows_at_once_, problem_.depth() / fold_ + 1) * fold_;
  while (done < line.count) {
    packed_.resize(room * row_bytes);
    const std::int64_t count = std::min(line.count - done, room - packed_rows_);
    const std::byte* const from = first + done * line.stride;
    std::byte* const to = packed_.data() + packed_rows_ * row_bytes;
    if (count > channels()) {
      for (std::int64_t c = 0; c < channels(); ++c) {
        move_elements(size_, from + c * channels_.stride, line.stride, to + c * size_, row_bytes,
                      count);
      }
    } else {
      for (std::int64_t row = 0; row < count; ++row) {
        move_elements(size_, from + row * line.stride, channels_.stride, to + row * row_bytes,
                      size_, channels());
      }
    }
    done += count;
    packed_rows_ += count;
    if (packed_rows_ == room) add_packed();
  }
}

void channel_sums::add_rows(const std::byte* first, std::int64_t count, std::int64_t stride) {
  const lane_sums lanes{pivot_.data(), sum_.data(), squares_.data(), low_.data(), high_.data()};
  for (std::int64_t row = 0; row < count; row += rows_at_once_) {
    sweeper_.add({first + row * stride, std::min(rows_at_once_, count - row), stride, width_},
                 lanes);
  }
}

void channel_sums::add_packed() {
  if (packed_rows_ == 0) return;
  const std::int64_t whole = packed_rows_ / fold_;
  add_rows(packed_.data(), whole, width_ * size_);
  // Too few rows are left to fold, so each element goes to its channel's first lane.
  for (std::int64_t row = whole * fold_; row < packed_rows_; ++row) {
    decode(problem_.type, packed_.data() + row * channels() * size_, size_, channels(),
           values_.data());
    for (std::int64_t c = 0; c < channels(); ++c) {
      const std::int64_t last_strip = std::ssize(pivot_) - sweeper_.strip;
      const std::int64_t lane = c < last_strip ? c : c + std::ssize(pivot_) - width_;
      const double distance = values_[c] - pivot_[lane];
      sum_[lane] += distance;
      squares_[lane] += distance * distance;
      low_[lane] = std::min(low_[lane], values_[c]);
      high_[lane] = std::max(high_[lane], values_[c]);
    }
  }
  packed_rows_ = 0;
}

void channel_sums::collect_lanes() {
  if (const std::int64_t repeated = std::ssize(pivot_) - width_; repeated != 0) {
    for (auto* lanes : {&pivot_, &sum_, &squares_, &low_, &high_}) {
      std::copy(lanes->end() - sweeper_.strip + repeated, lanes->end(),
                lanes->end() - sweeper_.strip);
    }
  }
  // Halving keeps the additions independent of each other.
  for (std::int64_t left = fold_; left > 1; left = (left + 1) / 2) {
    const std::int64_t apart = (left + 1) / 2 * channels();
    for (std::int64_t lane = 0; lane < left / 2 * channels(); ++lane) {
      sum_[lane] += sum_[lane + apart];
      squares_[lane] += squares_[lane + apart];
      low_[lane] = std::min(low_[lane], low_[lane + apart]);
      high_[lane] = std::max(high_[lane], high_[lane + apart]);
    }
  }
}

}  // namespace restride::detail::cpu
