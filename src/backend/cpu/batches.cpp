// Batches and indexed copies as many ordinary copies, which the threads share.

#include <algorithm>
#include <utility>
#include <vector>

#include "backend/cpu/threads.hpp"
#include "backend/cpu/tiled_copy.hpp"
#include "plan/batch/batch_problem.hpp"
#include "platform/arithmetic.hpp"

namespace restride::detail::cpu {
namespace {

using i64 = std::int64_t;

// Less than this does not pay for waking a thread, and more would not stay in its cache.
constexpr i64 task_bytes = i64{128} << 10;
// An ordinary copy of this size keeps the threads busy by itself.
constexpr i64 large_copy_bytes = i64{4} << 20;
// Fewer rows than this cost more to start than to copy.
constexpr i64 fewest_band_rows = 64;

i64 bytes_of(const copy_problem& problem) {
  const element_operation& operation = problem.operation;
  return problem.element_count() * std::max(operation.source.size(), operation.destination.size());
}

class cpu_batch final : public cpu_work {
 public:
  explicit cpu_batch(const batch_problem& batch) {
    i64 filled = task_bytes;
    for (std::size_t pair = 0; pair < batch.copies.size(); ++pair) {
      const copy_problem& problem = batch.copies[pair].problem;
      const bool is_as_before = pair > 0 && problem == batch.copies[pair - 1].problem;
      copies_.push_back(is_as_before ? copies_.back() : std::make_shared<tiled_copy>(problem));
      const i64 bytes = bytes_of(problem);
      if (bytes >= large_copy_bytes) {
        large_.push_back(pair);
        continue;
      }
      if (filled >= task_bytes) {
        tasks_.emplace_back();
        filled = 0;
      }
      tasks_.back().push_back(pair);
      filled += bytes;
    }
  }

  void run(const work_call& call) const override {
    const auto run_all = [&](const std::vector<std::size_t>& pairs) {
      for (const std::size_t pair : pairs) {
        copies_[pair]->run(call.operands[2 * pair], call.operands[2 * pair + 1],
                           *call.options[pair]);
      }
    };
    run_all(large_);
    parallel_for(std::ssize(tasks_), [&](i64 task) { run_all(tasks_[task]); });
  }

  [[nodiscard]] std::string describe() const override {
    return "ordinary copies, which the threads share\n";
  }

 private:
  std::vector<std::shared_ptr<const tiled_copy>> copies_;
  std::vector<std::size_t> large_;
  std::vector<std::vector<std::size_t>> tasks_;
};

// Slices that lie between each other, as a recording's channels do, are copied a band of rows at a
// time, so that each line is fetched once for all of them.
class cpu_indexed final : public cpu_work {
 public:
  explicit cpu_indexed(indexed_copy copy) : copy_{std::move(copy)} {
    copy_problem band = copy_.slice.problem;
    const i64 slice_bytes = bytes_of(band);
    if (!band.axes.empty() && band.axes.back().destination_stride > copy_.walk_stride &&
        band.axes.back().channel_stride == 0) {
      rows_ = band.axes.back();
      const i64 row_bytes = slice_bytes / rows_.extent * copy_.count;
      band_rows_ = std::min(std::max(task_bytes / row_bytes, fewest_band_rows), rows_.extent);
      band = with_rows(band_rows_);
      if (const i64 rest = rows_.extent % band_rows_; rest != 0) {
        last_band_.emplace(with_rows(rest));
      }
    }
    band_.emplace(band);
    entries_per_task_ = std::clamp<i64>(2 * task_bytes / bytes_of(band), 1, copy_.count);
  }

  void run(const work_call& call) const override {
    std::vector<coefficient> channels = copy_.slice.problem.coefficients(*call.options[0]);
    if (channels.empty())
      channels = {coefficient_at(*call.options[0], copy_.slice.problem.only_channel)};
    const i64 groups = divide_up(copy_.count, entries_per_task_);
    parallel_for(divide_up(rows_.extent, band_rows_) * groups, [&](i64 task) {
      const i64 row = task / groups * band_rows_;
      const i64 first = task % groups * entries_per_task_;
      const tiled_copy& band = *(row + band_rows_ > rows_.extent ? last_band_ : band_);
      const address source = call.operands[0] + row * rows_.source_stride;
      const address destination = call.operands[1] + row * rows_.destination_stride;
      for (i64 entry = first; entry < std::min(first + entries_per_task_, copy_.count); ++entry) {
        const i64 index = copy_.index_at(call, entry);
        const i64 from = copy_.scatters ? entry : index;
        const i64 to = copy_.scatters ? index : entry;
        band.run((source + from * copy_.source_stride).pointer(),
                 (destination + to * copy_.destination_stride).pointer(),
                 &channels[copy_.has_listed_channels ? to : 0]);
      }
    });
  }

  [[nodiscard]] std::string describe() const override {
    return "ordinary copies of bands of slices, which the threads share\n";
  }

 private:
  [[nodiscard]] copy_problem with_rows(i64 count) const {
    copy_problem band = copy_.slice.problem;
    band.axes.back().extent = count;
    if (count == 1) band.axes.pop_back();
    return band;
  }

  indexed_copy copy_;
  copy_axis rows_;
  i64 band_rows_ = 1;
  i64 entries_per_task_ = 1;
  std::optional<tiled_copy> band_;
  std::optional<tiled_copy> last_band_;
};

}  // namespace

}  // namespace restride::detail::cpu

namespace restride::detail {

std::unique_ptr<prepared_work> prepare_on_cpu(const batch_problem& batch) {
  if (auto interlacing = batch.as_interlacing()) {
    // The separate arrays of a later run may have any alignment.
    (interlacing->scatters ? interlacing->destination_stride : interlacing->source_stride) = 1;
    return prepare_on_cpu(*interlacing);
  }
  return std::make_unique<cpu::cpu_batch>(batch);
}

std::unique_ptr<prepared_work> prepare_on_cpu(const indexed_copy& copy) {
  return std::make_unique<cpu::cpu_indexed>(copy);
}

}  // namespace restride::detail
