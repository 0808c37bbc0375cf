#include "plan/frames/strip_design.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "plan/profile/gpu.hpp"
#include "platform/arithmetic.hpp"

namespace restride::detail::gpu {
namespace {

using namespace kernels;

double scale_of(const axis_rule& rule) {
  return std::bit_cast<double>(rule.scale);
}

/// The first tap may have any place in its word.
i64 words_for(i64 taps) {
  return divide_up(taps + 3, 4);
}

i64 words_in_strip(const axis_rule& columns, i64 strip_columns) {
  const auto between_first_taps = static_cast<i64>(real(strip_columns - 1) * scale_of(columns)) + 2;
  return std::min(words_for(between_first_taps + columns.most_taps), divide_up(columns.extent, 4));
}

/// A warp reaches the same place in a line of each quad. This spreads those over the banks.
i64 spread_pitch(i64 vectors, u32 quad_bits) {
  const i64 step = std::max(8 >> quad_bits, 1);
  return VECTOR_BYTES * (quad_bits == 0 ? vectors : vectors + modulo(step - vectors, 2 * step));
}

/// Places all but the rows' weights, which come last and so may have what is left.
void lay_out(std::span<const resize_job> jobs, frame_args& args) {
  const i64 quads = i64{1} << args.quad_bits;
  const i64 plane_word_vectors = args.channels | 1;
  i64 words = 0;
  i64 staged_bytes = 0;
  for (const resize_job& job : jobs) {
    words = std::max(words, words_in_strip(job.frame.columns, args.strip_columns));
    staged_bytes = std::max(staged_bytes, job.frame.staged_planes * staged_pitch(job.frame, args));
  }
  args.ring_quads = static_cast<u32>(quads + args.row_words - 1);
  args.ring_pitch =
      static_cast<u32>(spread_pitch(args.strip_columns / 4 * plane_word_vectors, args.quad_bits));
  i64 end = sizeof(frame_job);
  const auto take = [&](i64 bytes) { return static_cast<u32>(std::exchange(end, end + bytes)); };
  args.memory.runs = take(i64{MOST_CHANNELS} * STAGED_RUN_BYTES);
  args.memory.row_starts = take(MOST_CHANNELS * quads * VECTOR_BYTES);
  args.memory.levels =
      take(args.element_size <= 4 ? args.channels * LEVELS * args.element_size : 0);
  args.memory.column_weights = take(i64{args.strip_columns} * args.column_words * VECTOR_BYTES);
  args.memory.ring = take(i64{args.ring_quads} * args.ring_pitch);
  args.memory.planes = take(words * quads * plane_word_vectors * VECTOR_BYTES);
  end = round_up(end, line_bytes);
  args.memory.staging = take(4 * quads * staged_bytes);
  args.memory.row_weights = take(0);
}

/// Means over the jobs.
struct row_counts {
  explicit row_counts(std::span<const resize_job> jobs, const frame_args& args) {
    for (const resize_job& job : jobs) {
      const axis_rule& rule = job.frame.rows;
      walked += std::min<double>(scale_of(rule), rule.most_taps) / real(std::ssize(jobs));
      shared += rule.most_taps / real(std::ssize(jobs));
      filled += real(rule.count) / args.height / real(std::ssize(jobs));
    }
  }

  double walked = 0;  ///< For each of the result's, which costs about as much again.
  double shared = 0;  ///< By two bands.
  double filled = 0;  ///< The share that is no margin, whose bands take next to no time.
};

/// More bands share the work out better, but each filters again the rows that it shares.
i64 choose_band(const row_counts& counts, i64 images, const frame_args& args, i64 longest,
                i64 resident_blocks) {
  const double overhead = counts.shared + tuning::strips::starting_chunks * (4 << args.quad_bits);
  const double strips = counts.filled * real(images * args.strips);
  // Blocks that straddle a margin's edge also end at different times.
  const double last_wave = tuning::strips::last_wave * (counts.filled < 0.9 ? 2 : 1);
  i64 best = 1;
  double least = std::numeric_limits<double>::infinity();
  for (i64 bands = divide_up(args.height, longest); bands <= args.height; bands += 1 + bands / 16) {
    const i64 rows = divide_up(args.height, bands);
    const double waves = strips * real(divide_up(args.height, rows)) / real(resident_blocks);
    const double time =
        (std::max(waves, 1.0) + last_wave) * (real(rows) * (counts.walked + 1) + overhead);
    if (time >= least) continue;
    least = time;
    best = rows;
  }
  return best;
}

i64 shared_bytes_of(const frame_args& args) {
  return args.memory.row_weights + i64{args.band_rows} * args.row_words * VECTOR_BYTES;
}

/// Whether it is like those that the estimate was fitted to.
bool is_small(const resize_problem& problem, const row_counts& counts, i64 images) {
  const double pixels = real(images * problem.size.height * problem.size.width) * counts.filled;
  return counts.walked <= tuning::strips::small::most_shrink &&
         pixels * (counts.walked * counts.walked + 1) <= tuning::strips::small::most_pixels;
}

/// Of a launch of a wave or so, in no particular unit.
double estimated_time(const strip_design& design, const row_counts& counts, i64 images,
                      const device_traits& traits) {
  namespace weights = tuning::strips::small;
  const frame_args& args = design.args;
  const double chunk_rows = 4 << args.quad_bits;
  // A chunk takes as long however few of its rows are needed. A band starts anywhere in a quad.
  const double chunks =
      std::ceil(((args.band_rows - 1) * counts.walked + counts.shared + 3) / chunk_rows);
  const double row_passes = std::ceil(real(args.strip_columns << args.quad_bits) / design.threads);
  const double column_passes =
      std::ceil(std::min<double>(args.band_rows, chunk_rows / counts.walked) /
                real(design.threads / (args.strip_columns / 4)));
  const double block =
      1 + chunks * (weights::chunk + weights::row_word * row_passes * args.column_words +
                    weights::column_word * column_passes * args.row_words);
  const i64 blocks_per_sm = divide_up(images * args.strips * args.bands, i64{traits.sm_count});
  const i64 resident = std::clamp<i64>(
      traits.resident_shared_bytes / (design.shared_bytes + tuning::reserved_shared_bytes), 1,
      weights::most_resident_blocks);
  return block *
         (real(divide_up(blocks_per_sm, resident)) + weights::neighbour * real(blocks_per_sm));
}

/// Short bands of wide strips are mostly rows that their neighbours filter too. So for a small job,
/// this tries other chunks, narrower strips and fewer blocks.
strip_design quickest_design(strip_design best, const resize_problem& problem,
                             std::span<const resize_job> jobs, const row_counts& counts,
                             const device_traits& traits) {
  const i64 images = problem.images_per_job * std::ssize(jobs);
  double least = estimated_time(best, counts, images, traits);
  strip_design next = best;
  frame_args& args = next.args;
  for (args.quad_bits = 1; args.quad_bits <= 3; ++args.quad_bits) {
    for (i64 row_passes = 1; row_passes <= 4; ++row_passes) {
      const i64 widest = row_passes * next.threads >> args.quad_bits;
      if (widest > tuning::strips::widest_strip || next.threads < WARP_SIZE) continue;
      args.strip_columns = static_cast<u32>(
          round_up(divide_up(problem.size.width, divide_up(problem.size.width, widest)), 4));
      args.strips = static_cast<u32>(divide_up(problem.size.width, args.strip_columns));
      lay_out(jobs, args);
      for (i64 blocks = 2; blocks <= tuning::strips::small::most_resident_blocks; ++blocks) {
        const i64 bands = std::max<i64>(blocks * traits.sm_count / (images * args.strips), 1);
        args.band_rows = static_cast<u32>(divide_up(problem.size.height, bands));
        args.bands = static_cast<u32>(divide_up(problem.size.height, args.band_rows));
        next.shared_bytes = shared_bytes_of(args);
        const double time = estimated_time(next, counts, images, traits);
        if (next.shared_bytes > traits.shared_bytes || time >= least) continue;
        least = time;
        best = next;
      }
    }
  }
  return best;
}

}  // namespace

i64 staged_pitch(const frame_job& job, const frame_args& args) {
  const i64 word_bytes = job.packing == PACKING_PIXELS ? 4 * args.channels : 4;
  // A row starts anywhere in its first vector, and one word past its end is read.
  const i64 bytes = VECTOR_BYTES + words_in_strip(job.columns, args.strip_columns) * word_bytes;
  return spread_pitch(divide_up(bytes, VECTOR_BYTES), args.quad_bits);
}

std::optional<strip_design> design_strips(const resize_problem& problem,
                                          std::span<const resize_job> jobs,
                                          const device_traits& traits) {
  const i64 threads =
      std::bit_floor<u64>(std::min<i64>(tuning::strips::threads, traits.max_block_threads));
  frame_args args{};
  args.images_per_job = static_cast<u32>(problem.images_per_job);
  args.height = static_cast<u32>(problem.size.height);
  args.channels = static_cast<u32>(problem.channels);
  args.element_size = static_cast<u32>(problem.element_size);
  for (const resize_job& job : jobs) {
    const axis_rule& rows = job.frame.rows;
    args.column_words = std::max<u32>(args.column_words, words_for(job.frame.columns.most_taps));
    args.row_words = std::max<u32>(args.row_words, rows.skips_pixels ? divide_up(rows.most_taps, 4)
                                                                     : words_for(rows.most_taps));
  }
  const i64 row_bytes = i64{args.row_words} * VECTOR_BYTES;
  const i64 share =
      traits.resident_shared_bytes / tuning::strips::blocks_per_sm - tuning::reserved_shared_bytes;

  const row_counts counts{jobs, args};
  const i64 images = problem.images_per_job * std::ssize(jobs);

  // The widest strip that fits. One that would leave threads idle may take more than its share.
  for (const i64 quad_bits : {tuning::strips::quad_bits, i64{0}}) {
    for (i64 widest = std::min(tuning::strips::widest_strip, 4 * threads);
         widest >= (quad_bits == 0 ? 4 : 8) && threads >= STAGING_SUBGROUP; widest /= 2) {
      const bool is_narrow = widest << quad_bits <= threads;
      const i64 room = is_narrow ? traits.shared_bytes : std::min(share, traits.shared_bytes);
      args.quad_bits = static_cast<u32>(quad_bits);
      args.strip_columns = static_cast<u32>(std::min(widest, round_up(problem.size.width, 4)));
      lay_out(jobs, args);
      const auto rows_in = [&](i64 bytes) { return (bytes - args.memory.row_weights) / row_bytes; };
      const i64 needed =
          std::min(problem.size.height, is_narrow ? 4 : tuning::strips::shortest_band);
      if (rows_in(room) < needed) continue;
      const i64 longest = rows_in(rows_in(share) < needed ? room : std::min(share, room));
      args.strips = static_cast<u32>(divide_up(problem.size.width, args.strip_columns));
      args.band_rows = static_cast<u32>(choose_band(
          counts, images, args, longest, tuning::strips::blocks_per_sm * traits.sm_count));
      args.bands = static_cast<u32>(divide_up(problem.size.height, args.band_rows));
      const strip_design widest_design{args, static_cast<int>(threads), shared_bytes_of(args)};
      return is_small(problem, counts, images)
                 ? quickest_design(widest_design, problem, jobs, counts, traits)
                 : widest_design;
    }
  }
  return std::nullopt;
}

}  // namespace restride::detail::gpu
