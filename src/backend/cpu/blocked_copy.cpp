#include "backend/cpu/blocked_copy.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/core.h>

#include "backend/cpu/rows.hpp"
#include "backend/cpu/threads.hpp"
#include "plan/boxes.hpp"

namespace restride::detail::cpu {
namespace {

// The two sides of a block together fit a level-1 cache of 32 KiB.
constexpr std::int64_t block_bytes = std::int64_t{16} << 10;
// A run this long uses its cache lines fully, whatever is visited next.
constexpr std::int64_t long_run_bytes = 1024;
// Less work than this does not pay for waking a thread.
constexpr std::int64_t task_bytes = std::int64_t{128} << 10;
// A shorter row costs more to start than to copy.
constexpr std::int64_t shortest_row = 16;

copy_problem with_an_axis(copy_problem problem) {
  if (problem.axes.empty()) problem.axes.emplace_back();
  return problem;
}

class blocked_copy final : public prepared_copy {
 public:
  explicit blocked_copy(const copy_problem& problem)
      : problem_{with_an_axis(problem)},
        copy_row_{row_function_for(problem.operation)},
        extents_{extents_of(problem_)},
        order_{innermost_first(problem_, &copy_axis::destination_stride)},
        block_{choose_block()},
        row_axis_{choose_row_axis()} {
    for (const std::int64_t axis : order_) {
      if (axis != row_axis_ && block_[axis] > 1) across_rows_.push_back(axis);
    }
  }

  void run(stream_backend& /*stream*/, address source, address destination,
           const coefficient& uniform) const override {
    const row_start first{
        static_cast<const std::byte*>(source.base) + (source.offset + problem_.source_shift),
        static_cast<std::byte*>(destination.base) +
            (destination.offset + problem_.destination_shift),
        problem_.channels.empty() ? &uniform : problem_.channels.data()};
    std::int64_t blocks = 1;
    for (int i = 0; i < extents_.size(); ++i) blocks *= (extents_[i] + block_[i] - 1) / block_[i];
    const std::int64_t bytes = problem_.element_count() * problem_.operation.destination.size();
    const std::int64_t tasks = std::clamp<std::int64_t>(bytes / task_bytes, 1, blocks);
    parallel_for(tasks, [&](std::int64_t task) {
      box block{extents_, extents_};
      for (auto n = blocks * task / tasks; n < blocks * (task + 1) / tasks; ++n) {
        std::int64_t rest = n;
        for (const std::int64_t axis : order_) {
          const std::int64_t count = (extents_[axis] + block_[axis] - 1) / block_[axis];
          block.origin[axis] = rest % count * block_[axis];
          block.extents[axis] = std::min(block_[axis], extents_[axis] - block.origin[axis]);
          rest /= count;
        }
        copy_block(first, block);
      }
    });
  }

  [[nodiscard]] std::string describe() const override {
    if (block_ == extents_) {
      return fmt::format("rows of {}, unblocked: the array is small or both sides share long runs",
                         block_[row_axis_]);
    }
    dims outermost_first = block_;
    std::ranges::reverse(outermost_first);
    return fmt::format("rows of {}, in blocks of {} that keep both sides in the cache",
                       block_[row_axis_], outermost_first.to_string());
  }

 private:
  [[nodiscard]] dims choose_block() const {
    const element_operation& operation = problem_.operation;
    const std::int64_t size = std::max(operation.source.size(), operation.destination.size());
    const dims source_order = innermost_first(problem_, &copy_axis::source_stride);
    if (source_order[0] == 0 && extents_[0] >= long_run_bytes / size) {
      return choose_box(extents_, order_, order_, task_bytes / size, 1);
    }
    return choose_box(extents_, order_, source_order, block_bytes / size, 1);
  }

  /// The innermost in the destination that is long enough, or else the longest.
  [[nodiscard]] std::int64_t choose_row_axis() const {
    const auto usefulness = [](std::int64_t extent) { return std::min(extent, shortest_row); };
    return std::ranges::max_element(block_, {}, usefulness) - block_.begin();
  }

  static void advance(row_start& at, const copy_axis& axis, std::int64_t steps) {
    at.source += steps * axis.source_stride;
    at.destination += steps * axis.destination_stride;
    at.channel += steps * axis.channel_stride;
  }

  void copy_block(row_start at, const box& block) const {
    for (int i = 0; i < extents_.size(); ++i) advance(at, problem_.axes[i], block.origin[i]);
    copy_axis row = problem_.axes[row_axis_];
    row.extent = block.extents[row_axis_];

    const int levels = across_rows_.size();
    std::array<std::int64_t, max_rank> index;
    std::fill_n(index.begin(), levels, 0);
    for (int level = 0;;) {
      copy_row_(at, row);
      for (level = 0; level < levels; ++level) {
        const std::int64_t axis = across_rows_[level];
        if (index[level] + 1 < block.extents[axis]) break;
        advance(at, problem_.axes[axis], -std::exchange(index[level], 0));
      }
      if (level == levels) return;
      ++index[level];
      advance(at, problem_.axes[across_rows_[level]], 1);
    }
  }

  copy_problem problem_;
  row_function copy_row_;
  dims extents_;
  dims order_;
  dims block_;
  std::int64_t row_axis_;
  dims across_rows_;  ///< The other axes that a block extends along.
};

}  // namespace

std::unique_ptr<prepared_copy> prepare_blocked_copy(const copy_problem& problem) {
  return std::make_unique<blocked_copy>(problem);
}

}  // namespace restride::detail::cpu
