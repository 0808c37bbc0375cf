// Statistics on the CPU. The results are cut into tiles of channels that are summed side by side,
// and where there are few tiles, their elements into parts. The cuts do not depend on the number of
// threads, so neither do the bits of the results.

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <optional>
#include <utility>

#include <fmt/core.h>

#include "backend/cpu/operations.hpp"
#include "backend/cpu/staged_casts.hpp"
#include "backend/cpu/stats/channel_sums.hpp"
#include "backend/cpu/stats/small_bins.hpp"
#include "backend/cpu/threads.hpp"
#include "platform/arithmetic.hpp"

namespace restride::detail::cpu {
namespace {

using namespace kernels;

constexpr i64 task_bytes = i64{256} << 10;  // Less is not worth a thread.
constexpr i64 most_tasks = 256;
constexpr i64 widest_tile = 1024;
// Shorter rows are transposed, so many at a time, because summing one's lanes would cost more.
constexpr i64 shortest_row = 64;
constexpr i64 transposed_rows = 128;

template <class T>
T* pointer_as(address at) {
  return reinterpret_cast<T*>(at.pointer());
}

class cpu_reduction final : public cpu_work {
 public:
  explicit cpu_reduction(stats_problem problem)
      : problem_{std::move(problem)}, channels_{innermost_kept(problem_)} {
    const i64 depth = problem_.depth();
    const i64 extent = channels_.axis.extent;
    const bool columns = problem_.reduced.empty() ||
                         (channels_.axis.stride < problem_.reduced.front().stride && depth > 0);
    const i64 widest = columns ? widest_tile : (depth < shortest_row ? transposed_rows : 1);
    tile_width_ = divide_up(extent, divide_up(extent, widest));
    tiles_in_group_ = divide_up(extent, tile_width_);
    tiles_ = tiles_in_group_ * product_of_extents(channels_.others);
    const double bytes = static_cast<double>(problem_.results()) *
                         (static_cast<double>(depth * problem_.type.size()) + sizeof(moments));
    tasks_ = static_cast<i64>(std::clamp<double>(bytes / task_bytes, 1, most_tasks));
    parts_ = std::clamp<i64>(tasks_ / tiles_, 1, std::max<i64>(depth, 1));
    tasks_ = std::min(tasks_, tiles_ * parts_);
  }

  void run(const work_call& to) const override {
    if (reduce_small_bins(problem_, to)) return;
    const std::byte* const base =
        problem_.depth() == 0 ? nullptr
                              : (to.operands[0] + problem_.shift + channels_.shift).pointer();
    std::vector<moments> parts(parts_ > 1 ? tiles_ * parts_ * tile_width_ : 0);
    const auto task = [&](i64 index) { run_task(index, base, parts, to); };
    if (tasks_ == 1) {
      task(0);
    } else {
      parallel_for(tasks_, task);
    }
    for (i64 tile = 0; parts_ > 1 && tile < tiles_; ++tile) {
      moments* const first = parts.data() + tile * parts_ * tile_width_;
      for (i64 part = 1; part < parts_; ++part) {
        std::transform(first, first + tile_width_, first + part * tile_width_, first,
                       merge_moments);
      }
      write(place_of(tile), first, to);
    }
  }

  [[nodiscard]] std::string describe() const override {
    return fmt::format("{} tiles of {} results side by side, each in {} parts; {} tasks", tiles_,
                       tile_width_, parts_, tasks_);
  }
  [[nodiscard]] std::size_t held_bytes() const override {
    return sizeof *this + heap_bytes(problem_, channels_.others);
  }

 private:
  struct tile_place {
    i64 group;
    i64 channel;
    i64 width;
  };

  [[nodiscard]] tile_place place_of(i64 tile) const {
    const i64 channel = tile % tiles_in_group_ * tile_width_;
    return {tile / tiles_in_group_, channel,
            std::min(tile_width_, channels_.axis.extent - channel)};
  }

  [[nodiscard]] bool is_aligned(const std::byte* base) const {
    auto bits = reinterpret_cast<std::uintptr_t>(base);
    for (const source_axis& axis : problem_.kept) bits |= axis.stride;
    for (const source_axis& axis : problem_.reduced) bits |= axis.stride;
    return bits % problem_.type.size() == 0;
  }

  void run_task(i64 task, const std::byte* base, std::vector<moments>& parts,
                const bindings& to) const {
    const auto cut = [](i64 total, i64 pieces, i64 index) {
      return total / pieces * index + std::min(total % pieces, index);
    };
    const i64 depth = problem_.depth();
    const i64 end = cut(tiles_ * parts_, tasks_, task + 1);
    std::optional<channel_sums> sums;
    std::vector<moments> whole(tile_width_);
    for (i64 job = cut(tiles_ * parts_, tasks_, task); job < end; ++job) {
      const tile_place at = place_of(job / parts_);
      if (!sums || sums->channels() != at.width) {
        sums.emplace(problem_, source_axis{at.width, channels_.axis.stride}, is_aligned(base));
      }
      const std::byte* const first =
          base + offset_at(channels_.others.data(), channels_.others.size(), at.group) +
          at.channel * channels_.axis.stride;
      if (parts_ == 1) {
        sums->compute(first, 0, depth, whole.data());
        write(at, whole.data(), to);
      } else {
        sums->compute(first, cut(depth, parts_, job % parts_), cut(depth, parts_, job % parts_ + 1),
                      parts.data() + job * tile_width_);
      }
    }
  }

  void write(const tile_place& at, const moments* tile, const bindings& to) const {
    const i64 step = channels_.reversed ? -channels_.result_step : channels_.result_step;
    i64 result = channels_.result_of(at.group, at.channel);
    const unsigned wanted = wanted_fields(to);
    if (wanted == 0) {
      for (i64 i = 0; i < at.width; ++i, result += step)
        pointer_as<moments>(to.operands[1])[result] = repeat_moments(tile[i], problem_.repeats);
      return;
    }
    std::array<std::array<double, widest_tile>, FIELDS> fields;
    const field_formats formats = formats_of(to);
    for (i64 i = 0; i < at.width; ++i) {
      const moments m = repeat_moments(tile[i], problem_.repeats);
      const finished out = finish_moments(formats.are_whole ? with_whole_sum(m) : m, problem_.ddof);
      if ((wanted & (1U << FIELD_COUNT)) != 0)
        pointer_as<i64>(to.operands[1])[result + i * step] = m.count;
      fields[FIELD_MEAN][i] = formats.sums ? out.sum : out.mean;
      fields[FIELD_VAR][i] = out.var;
      fields[FIELD_STD][i] = out.std;
      fields[FIELD_MIN][i] = out.min;
      fields[FIELD_MAX][i] = out.max;
    }
    for (int field = FIELD_MEAN; field < FIELDS; ++field) {
      if ((wanted & (1U << field)) == 0) continue;
      const dtype type = formats.types[field];
      auto* const converted = reinterpret_cast<std::byte*>(fields[FIELD_COUNT].data());
      cast_in_stages({.source = dtype::float64, .destination = type},
                     reinterpret_cast<std::byte*>(fields[field].data()), converted, at.width, {});
      move_elements(type.size(), converted, type.size(),
                    to.operands[1 + field].pointer() + result * type.size(), step * type.size(),
                    at.width);
    }
  }

  stats_problem problem_;
  channel_axis channels_;
  i64 tile_width_ = 1;
  i64 tiles_in_group_ = 1;
  i64 tiles_ = 1;
  i64 parts_ = 1;
  i64 tasks_ = 1;
};

class cpu_read final : public cpu_work {
 public:
  explicit cpu_read(i64 vectors) : bytes_{vectors * ROW_VECTOR_BYTES} {}

  void run(const work_call& call) const override {
    const i64 piece = std::max(task_bytes, divide_up(bytes_, most_tasks * 64) * 64);
    std::atomic<u64> seen{0};
    parallel_for(divide_up(bytes_, piece), [&](i64 index) {
      seen += read_bytes((call.operands[0] + index * piece).pointer(),
                         std::min(piece, bytes_ - index * piece));
    });
  }

  [[nodiscard]] std::string describe() const override { return "a plain read"; }
  [[nodiscard]] std::size_t held_bytes() const override { return sizeof *this; }

 private:
  i64 bytes_;
};

}  // namespace
}  // namespace restride::detail::cpu

namespace restride::detail {

std::unique_ptr<prepared_work> prepare_on_cpu(const stats_problem& problem) {
  return std::make_unique<cpu::cpu_reduction>(problem);
}

std::unique_ptr<prepared_work> prepare_on_cpu(const read_problem& read) {
  return std::make_unique<cpu::cpu_read>(read.vectors);
}

}  // namespace restride::detail
