// Batches and indexed copies as many ordinary copies, which the threads share.

#include "backend/cpu/batches.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "backend/cpu/threads.hpp"

namespace restride::detail::cpu {
namespace {

using i64 = std::int64_t;

// Less than this does not pay for waking a thread, and more would not stay in its cache.
constexpr i64 task_bytes = i64{128} << 10;
// An ordinary copy of this size keeps the threads busy by itself.
constexpr i64 large_copy_bytes = i64{4} << 20;
// Fewer rows than this cost more to start than to copy.
constexpr i64 fewest_band_rows = 64;

address address_at(location place) {
  return {place.buffer, place.offset};
}

i64 bytes_of(const copy_problem& problem) {
  const element_operation& operation = problem.operation;
  return problem.element_count() * std::max(operation.source.size(), operation.destination.size());
}

class cpu_batch final : public prepared_work {
 public:
  cpu_batch(device_backend& cpu, std::span<const placed_copy> copies) {
    i64 filled = task_bytes;
    for (const placed_copy& next : copies) {
      job prepared{cpu.prepare(next.problem, {}), address_at(next.source),
                   address_at(next.destination), next.uniform};
      const i64 bytes = bytes_of(next.problem);
      if (bytes >= large_copy_bytes) {
        large_.push_back(std::move(prepared));
        continue;
      }
      if (filled >= task_bytes) {
        tasks_.emplace_back();
        filled = 0;
      }
      tasks_.back().push_back(std::move(prepared));
      filled += bytes;
    }
  }

  void run(stream_backend& stream) const override {
    const auto run_all = [&](const std::vector<job>& jobs) {
      for (const job& next : jobs)
        next.copy->run(stream, next.source, next.destination, next.uniform);
    };
    run_all(large_);
    parallel_for(std::ssize(tasks_), [&](i64 task) { run_all(tasks_[task]); });
  }

 private:
  struct job {
    std::unique_ptr<prepared_copy> copy;
    address source;
    address destination;
    coefficient uniform;
  };

  std::vector<job> large_;
  std::vector<std::vector<job>> tasks_;
};

// Slices that lie between each other, as a recording's channels do, are copied a band of rows at a
// time, so that each line is fetched once for all of them.
class cpu_indexed final : public prepared_work {
 public:
  cpu_indexed(device_backend& cpu, indexed_copy copy) : copy_{std::move(copy)} {
    copy_problem band = copy_.slice.problem;
    const i64 slice_bytes = bytes_of(band);
    if (!band.axes.empty() && band.axes.back().destination_stride > copy_.walk_stride &&
        band.axes.back().channel_stride == 0) {
      rows_ = band.axes.back();
      const i64 row_bytes = slice_bytes / rows_.extent * copy_.count;
      band_rows_ = std::min(std::max(task_bytes / row_bytes, fewest_band_rows), rows_.extent);
      band = with_rows(band_rows_);
      if (const i64 rest = rows_.extent % band_rows_; rest != 0) {
        last_band_ = cpu.prepare(with_rows(rest), {});
      }
    }
    band_ = cpu.prepare(band, {});
    entries_per_task_ = std::clamp<i64>(2 * task_bytes / bytes_of(band), 1, copy_.count);
  }

  void run(stream_backend& stream) const override {
    const i64 bands = (rows_.extent + band_rows_ - 1) / band_rows_;
    const i64 groups = (copy_.count + entries_per_task_ - 1) / entries_per_task_;
    parallel_for(bands * groups, [&](i64 task) {
      const i64 row = task / groups * band_rows_;
      const i64 first = task % groups * entries_per_task_;
      const prepared_copy& band = row + band_rows_ > rows_.extent ? *last_band_ : *band_;
      const address source = address_at(copy_.slice.source) + row * rows_.source_stride;
      const address destination =
          address_at(copy_.slice.destination) + row * rows_.destination_stride;
      for (i64 entry = first; entry < std::min(first + entries_per_task_, copy_.count); ++entry) {
        const i64 from = copy_.scatters ? entry : copy_.indices[entry];
        const i64 to = copy_.scatters ? copy_.indices[entry] : entry;
        band.run(stream, source + from * copy_.source_stride,
                 destination + to * copy_.destination_stride,
                 copy_.channels.empty() ? copy_.slice.uniform : copy_.channels[to]);
      }
    });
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
  std::unique_ptr<prepared_copy> band_;
  std::unique_ptr<prepared_copy> last_band_;
};

}  // namespace

std::unique_ptr<prepared_work> prepare_batch(device_backend& cpu,
                                             std::span<const placed_copy> copies) {
  if (auto interlacing = as_interlacing(copies))
    return prepare_indexed(cpu, std::move(*interlacing));
  return std::make_unique<cpu_batch>(cpu, copies);
}

std::unique_ptr<prepared_work> prepare_indexed(device_backend& cpu, indexed_copy copy) {
  return std::make_unique<cpu_indexed>(cpu, std::move(copy));
}

}  // namespace restride::detail::cpu
