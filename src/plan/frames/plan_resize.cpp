// The strip kernel takes every job whose taps fit shared memory, and the pixel kernel the rest.
// Images of one size share weights that are worked out here. Otherwise each block works out its
// own, so that a batch of new sizes costs the host little.

#include <algorithm>
#include <cstring>

#include <fmt/core.h>

#include <restride/error.hpp>

#include "kernels/frames/host_taps.hpp"
#include "plan/common/encoding.hpp"
#include "plan/frames/strip_design.hpp"
#include "plan/profile/gpu.hpp"
#include "platform/arithmetic.hpp"

namespace restride::detail::gpu {
namespace {

using namespace kernels;

/// Roughly what a job needs of shared memory.
double reach_of(const resize_job& job) {
  return std::max<double>(std::max(job.frame.rows.most_taps, job.frame.columns.most_taps),
                          double_from_bits(job.frame.columns.scale));
}

/// For each index of the destination. Margins repeat the nearest pixel's.
std::vector<u32> weight_table(const axis_rule& rule, i64 extent, i64 words) {
  std::vector<u32> table(extent * 4 * words);
  const auto at = [&](u32 index) { return &table[4 * words * index]; };
  for_each_window(rule, [&](u32 pixel, const tap_window& window) {
    write_weights(&rule, &window, lead_of(&rule, &window, pixel), at(rule.before + pixel));
  });
  for (u32 index = 0; index < extent; ++index) {
    const u32 shown = rule.before + pixel_at(&rule, index);
    if (shown != index) std::copy_n(at(shown), 4 * words, at(index));
  }
  return table;
}

class frames_plan final : public launch_plan {
 public:
  frames_plan(const resize_problem& problem, const device_traits& traits)
      : problem_{problem}, traits_{traits} {
    values = problem.has_one_source ? tabulated::values : tabulated::values_and_addresses;
    choose_strip_jobs();
    if (strip_jobs_ != 0) plan_strips();
    const bool has_pixel_jobs = strip_jobs_ != std::ssize(problem.jobs);
    if (!traits.has_float64 && (has_pixel_jobs || design_.args.has_tables == 0)) {
      throw unsupported_error{
          "resize: the device has no float64, which it needs for images or boxes of different "
          "sizes, and to shrink this much"};
    }
    if (strip_jobs_ != 0) kernels.push_back(strip_kernel());
    if (has_pixel_jobs) kernels.emplace_back(kernel_family::resize_pixels);
    describe_destination(design_.args);
  }

  void bind(const bindings& run, launch_list& launches) const override {
    frame_args args = design_.args;
    args.destination_origin = run.operands[0].offset;
    args.store = store_at(args.destination_origin);
    const i64 jobs = std::ssize(problem_.jobs);
    for (i64 first = 0, end = 0; first < jobs; first = end) {
      const std::array<i32, 3> sources = pointers_of(first);
      const auto has_same_buffers = [&](i64 job) {
        return traits_.has_addresses ||
               std::ranges::equal(sources, pointers_of(job), [&](i32 a, i32 b) {
                 return run.operands[a].base == run.operands[b].base;
               });
      };
      const i64 last = first < strip_jobs_ ? strip_jobs_ : jobs;
      for (end = first + 1; end < last && has_same_buffers(end);) ++end;
      for (int i = 0; i < 3 && problem_.has_one_source; ++i)
        args.source_origins[i] = run.operands[sources[i]].offset;
      if (prefetches_) share_prefetch(args);
      add_launches(first, end, sources, args, launches);
    }
  }

  [[nodiscard]] std::vector<std::byte> tabulate(const bindings& run) const override {
    std::vector<std::byte> table(design_.args.jobs + problem_.jobs.size() * sizeof(frame_job));
    std::ranges::copy(run.host_bytes, table.begin());
    std::byte* next = &table[design_.args.jobs];
    for (const resize_job& job : problem_.jobs) {
      frame_job bound = job.frame;
      for (i64 plane = 0; plane < problem_.channels && !problem_.has_one_source; ++plane) {
        const address at = run.operands[job.operands[plane]];
        bound.planes[plane].origin +=
            traits_.has_addresses ? at - address{run.operands[1].base} : at.offset;
      }
      std::memcpy(next, &bound, sizeof bound);
      next += sizeof bound;
    }
    return table;
  }

  [[nodiscard]] std::string describe() const override {
    const frame_args& args = design_.args;
    std::string text;
    if (strip_jobs_ != 0) {
      text = fmt::format(
          "strip kernel: {} threads make {} rows of {} columns, from {} source rows at a time, in "
          "{} bytes of shared memory, with weights from {}\n",
          design_.threads, args.band_rows, args.strip_columns, 4 << args.quad_bits,
          design_.shared_bytes, args.has_tables != 0 ? "a table" : "the block itself");
    }
    if (const i64 rest = std::ssize(problem_.jobs) - strip_jobs_; rest != 0) {
      text += fmt::format("pixel kernel: {} images, whose taps do not fit shared memory\n",
                          rest * problem_.images_per_job);
    }
    return text;
  }
  [[nodiscard]] std::size_t held_bytes() const override { return bytes_of(*this, problem_.jobs); }

 private:
  /// Puts them first.
  void choose_strip_jobs() {
    std::vector<resize_job>& jobs = problem_.jobs;
    auto end = jobs.end();
    while (end != jobs.begin()) {
      if (const auto design = design_strips(problem_, {jobs.begin(), end}, traits_)) {
        design_ = *design;
        break;
      }
      const double limit =
          0.75 * reach_of(*std::ranges::max_element(jobs.begin(), end, {}, reach_of));
      end = std::partition(jobs.begin(), end,
                           [&](const resize_job& job) { return reach_of(job) < limit; });
    }
    strip_jobs_ = end - jobs.begin();
  }

  void plan_strips() {
    frame_args& args = design_.args;
    const frame_job& first = problem_.jobs[0].frame;
    bool are_alike = true;
    for (resize_job& job : std::span{problem_.jobs}.first(strip_jobs_)) {
      job.frame.staged_pitch = static_cast<u32>(staged_pitch(job.frame, args));
      are_alike = are_alike && same_rule(job.frame.rows, first.rows) &&
                  same_rule(job.frame.columns, first.columns);
    }
    prefetches_ =
        problem_.has_one_source && problem_.jobs.size() == 1 && is_worth_prefetching(first);
    if (!are_alike) return;
    args.has_tables = 1;
    append_table(tables, weight_table(first.columns, problem_.size.width, args.column_words));
    args.row_weights =
        append_table(tables, weight_table(first.rows, problem_.size.height, args.row_words));
  }

  /// Whether its first plane's memory is small, and most of it is read.
  [[nodiscard]] bool is_worth_prefetching(const frame_job& job) const {
    const auto covered = [](const axis_rule& rule) {
      return rule.count * double_from_bits(rule.scale);
    };
    const i64 bytes = job.planes[0].end - job.planes[0].begin;
    const i64 layers = problem_.images_per_job * (job.is_yuv != 0 ? 1 : problem_.channels);
    return bytes <= tuning::strips::small::most_prefetched_bytes && job.rows.skips_pixels == 0 &&
           covered(job.rows) * covered(job.columns) * real(layers) >= 0.75 * real(bytes);
  }

  void share_prefetch(frame_args& args) const {
    const frame_plane& plane = problem_.jobs[0].frame.planes[0];
    const i64 origin = args.source_origins[0] + plane.origin;
    const i64 first = origin + plane.begin;
    const i64 begin = first + modulo(-first, VECTOR_BYTES);
    const i64 vectors = std::max<i64>(origin + plane.end - begin, 0) / VECTOR_BYTES;
    const i64 blocks = problem_.images_per_job * args.strips * args.bands;
    args.prefetched_origin = begin;
    args.prefetched_bytes = static_cast<u32>(vectors * VECTOR_BYTES);
    args.prefetched_share = static_cast<u32>(divide_up(vectors, blocks) * VECTOR_BYTES);
  }

  void describe_destination(frame_args& args) const {
    args.image_stride = problem_.image_stride;
    args.row_stride = problem_.row_stride;
    args.column_stride = problem_.column_stride;
    args.channel_stride = problem_.channel_stride;
    args.jobs = problem_.channels * LEVELS * problem_.element_size;
    args.images_per_job = static_cast<u32>(problem_.images_per_job);
    args.height = static_cast<u32>(problem_.size.height);
    args.width = static_cast<u32>(problem_.size.width);
    args.channels = static_cast<u32>(problem_.channels);
    args.element_size = static_cast<u32>(problem_.element_size);
    args.fill = std::bit_cast<u32>(problem_.fill);
  }

  [[nodiscard]] kernel_id strip_kernel() const {
    return {kernel_family::resize_strips, problem_.channels};
  }

  [[nodiscard]] u32 store_at(i64 origin) const {
    const i64 size = problem_.element_size;
    const i64 rows = origin | problem_.image_stride | problem_.row_stride;
    const i64 planes = rows | problem_.channel_stride;
    if (size > 4 || (planes | problem_.column_stride) % size != 0) return STORE_BYTES;
    if (problem_.column_stride == size && planes % (4 * size) == 0) return STORE_PLANES;
    const bool is_packed =
        problem_.channel_stride == size && problem_.column_stride == problem_.channels * size;
    return is_packed && rows % (4 * size) == 0 ? STORE_PIXELS : STORE_ELEMENTS;
  }

  /// The operands that the kernel's three sources point into.
  [[nodiscard]] std::array<i32, 3> pointers_of(i64 job) const {
    if (traits_.has_addresses && !problem_.has_one_source) return {1, 1, 1};
    const auto [y, u, v, unused] = problem_.jobs[job].operands;
    return problem_.jobs[job].frame.is_yuv != 0 ? std::array{y, u, v} : std::array{y, y, y};
  }

  void add_launches(i64 first_job, i64 end_job, const std::array<i32, 3>& sources, frame_args args,
                    launch_list& launches) const {
    const bool by_strips = first_job < strip_jobs_;
    const i64 items_per_job =
        problem_.images_per_job * (by_strips ? 1 : problem_.size.height * problem_.size.width);
    const i64 blocks_per_item = by_strips ? i64{args.strips} * args.bands : 1;
    const int threads =
        by_strips ? design_.threads : std::min(pixel_kernel_threads, traits_.max_block_threads);
    const i64 most = std::max<i64>(traits_.max_launch_items / blocks_per_item, 1);
    const i64 end = end_job * items_per_job;
    for (i64 item = first_job * items_per_job; item < end; item += most) {
      args.first_item = item;
      launches.push_back({by_strips ? strip_kernel() : kernel_id{kernel_family::resize_pixels},
                          std::min(most, end - item) * blocks_per_item,
                          threads,
                          {0, value_table, args.has_tables != 0 ? plan_tables : no_pointer,
                           sources[0], sources[1], sources[2]},
                          args});
      launches.back().shared_bytes =
          by_strips ? design_.shared_bytes : i64{sizeof(pixel_memory)} + threads * i64{sizeof(i32)};
      launches.back().may_start_early = true;
    }
  }

  resize_problem problem_;
  device_traits traits_;
  i64 strip_jobs_ = 0;
  bool prefetches_ = false;
  strip_design design_{};
};

}  // namespace
}  // namespace restride::detail::gpu

namespace restride::detail {

std::unique_ptr<gpu::launch_plan> plan_launches(const resize_problem& problem,
                                                const gpu::device_traits& traits) {
  return std::make_unique<gpu::frames_plan>(problem, traits);
}

}  // namespace restride::detail
