#include "plan/batch/pieces.hpp"

#include <algorithm>

#include "plan/profile/gpu.hpp"
#include "platform/arithmetic.hpp"

namespace restride::detail::gpu {
namespace {

using namespace kernels;

using namespace tuning::pieces;

// Stripes start at whole sectors. A shorter axis would leave too many threads idle, and more
// iterations too few threads.
constexpr i64 stripe_granule = SECTOR_BYTES;

// Finding a place costs more than moving an element that is narrower than a vector.
void add_stripes(piece_args& args) {
  if (args.rank == 0 || args.element.source_size == VECTOR_BYTES) return;
  const walk_axis& outer = args.axes[args.rank - 1];
  if (outer.channel_step != 0 || outer.count < shortest_striped_axis) return;
  const i64 iterations = std::clamp<i64>(
      std::min(args.elements / elements_per_iteration, outer.count / shortest_striped_axis), 1,
      most_iterations);
  const i64 width = round_up(divide_up(outer.count, iterations * PIECE_LANES), stripe_granule);
  args.iterations = static_cast<u32>(iterations);
  args.stripe_elements = static_cast<u32>(args.elements / outer.count * width);
  args.stripe_source_step = width * outer.source_step;
  args.stripe_destination_step = width * outer.destination_step;
}

// `axes` are the innermost of the copy's, and the last may have been cut short.
void cut(std::vector<copy_axis> axes, piece_args next, i64 most_elements,
         std::vector<piece_args>& pieces) {
  i64 elements = 1;
  for (const copy_axis& axis : axes) elements *= axis.extent;
  if (axes.size() <= MAX_PIECE_AXES && elements <= most_elements) {
    next.elements = static_cast<u32>(elements);
    for (const copy_axis& axis : axes) next.axes[next.rank++] = encode(walk_step{axis});
    add_stripes(next);
    pieces.push_back(next);
    return;
  }
  const copy_axis outer = axes.back();
  const i64 fitting = axes.size() > MAX_PIECE_AXES ? 1 : most_elements / (elements / outer.extent);
  if (fitting <= 1) axes.pop_back();
  for (i64 index = 0; index < outer.extent; index += std::max<i64>(fitting, 1)) {
    if (fitting > 1) axes.back().extent = std::min(fitting, outer.extent - index);
    piece_args part = next;
    part.source_origin += index * outer.source_stride;
    part.destination_origin += index * outer.destination_stride;
    part.channel_origin += static_cast<u32>(index * outer.channel_stride);
    cut(axes, part, most_elements, pieces);
  }
}

}  // namespace

std::vector<piece_args> cut_into_pieces(const placed_copy& copy, const device_traits& traits) {
  copy_problem problem = copy.problem;
  const element_operation& operation = problem.operation;
  const i64 source =
      problem.alignment(&copy_axis::source_stride,
                        (copy.source_alignment + problem.source_shift) | operation.source.size());
  const i64 destination = problem.alignment(
      &copy_axis::destination_stride,
      (copy.destination_alignment + problem.destination_shift) | operation.destination.size());
  if (operation.is_move()) problem = with_narrower_unit(problem, std::min(source, destination));

  piece_args args{};
  args.source_origin = problem.source_shift;
  args.destination_origin = problem.destination_shift;
  args.converts = operation.is_move() ? 0 : 1;
  args.element = encode(operation);
  args.source_unaligned = source < operation.source.size() ? 1 : 0;
  args.destination_unaligned = destination < operation.destination.size() ? 1 : 0;
  if (!problem.channels.empty()) args.element.affine = AFFINE_PER_ELEMENT;

  // Lanes past the end are numbered too, and must stay below 2^31.
  const i64 most_elements = std::min<i64>(traits.max_launch_items,
                                          (i64{1} << 31) - i64{piece_block_threads} * PIECE_LANES);
  std::vector<piece_args> pieces;
  cut(problem.axes, args, most_elements, pieces);
  return pieces;
}

i64 blocks_for(const piece_args& args, int threads) {
  if (args.stripe_elements != 0) return divide_up(args.stripe_elements, threads);
  return divide_up(args.elements, i64{threads} * PIECE_LANES);
}

int piece_threads(const device_traits& traits) {
  return std::min(piece_block_threads, traits.max_block_threads);
}

}  // namespace restride::detail::gpu
