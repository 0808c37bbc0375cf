// A fill is the indexed kernel with no list, and a constant for its source.

#include <algorithm>
#include <array>
#include <cstring>

#include "plan/common/pieces.hpp"
#include "plan/common/simplify.hpp"
#include "plan/fill/fill_problem.hpp"
#include "platform/arithmetic.hpp"

namespace restride::detail {
namespace {

using namespace gpu;
using namespace kernels;

// From this size on, vectors save more than two launches for the ends of the rows cost.
constexpr i64 smallest_peeled_bytes = 1 << 20;
constexpr i64 shortest_peeled_row = 256;

class fill_plan final : public launch_plan {
 public:
  fill_plan(const fill_problem& fill, const device_traits& traits)
      : traits_{traits}, alignment_{fill.alignment} {
    kernels = {piece_kernel(kernel_family::indexed, false)};
    const i64 size = fill.elements.dtype().size();
    i64 low_bits = fill.alignment | size | VECTOR_BYTES;
    std::vector<copy_axis> axes;
    for (int i = 0; i < fill.elements.rank(); ++i) {
      const i64 stride = fill.elements.stride(i);
      if (fill.elements.extent(i) == 1) continue;
      axes.push_back({fill.elements.extent(i), stride, stride});
      low_bits |= stride;
    }
    const i64 unit = lowest_bit(low_bits);
    if (fill.period != 0 && fill.period <= unit) {
      fill_repeating(alignment_, axes, size, {0, fill.period});
      return;
    }
    // The kernel holds one aligned unit, so other values are written a part at a time.
    for (i64 done = 0; done < size; done += unit)
      fill_repeating(alignment_ + done, axes, unit, {done, done + unit});
  }

  void bind(const bindings& run, launch_list& launches) const override {
    const int threads = piece_threads(traits_);
    for (const auto& [piece, pattern] : parts_) {
      indexed_args args{piece, {}};
      args.piece.destination_origin += run.operands[0].offset;
      std::array<std::byte, VECTOR_BYTES> vector{};
      for (i64 i = 0; i < VECTOR_BYTES; ++i)
        vector[i] = run.host_bytes[pattern.begin + i % (pattern.end - pattern.begin)];
      std::memcpy(args.piece.fill, vector.data(), VECTOR_BYTES);
      launches.push_back({kernels[0],
                          blocks_for(piece, threads),
                          threads,
                          {0, 0, no_pointer, no_pointer, no_pointer},
                          args});
    }
  }

  [[nodiscard]] std::string describe() const override {
    return describe_launches(parts_.size(), "indexed kernel, filling");
  }

 private:
  void fill_repeating(i64 origin, const std::vector<copy_axis>& axes, i64 size,
                      byte_range pattern) {
    const copy_problem whole = simplify_axes(move_of(size), axes);
    const i64 unit = whole.operation.source.size();
    const bool has_rows = !whole.axes.empty() && whole.axes[0].destination_stride == unit;
    if (!has_rows || whole.element_count() * unit < smallest_peeled_bytes) {
      add(origin, whole, pattern);
      return;
    }
    const i64 row = whole.axes[0].extent * unit;
    const std::vector<copy_axis> rows(whole.axes.begin() + 1, whole.axes.end());
    const auto keeps_alignment = [](const copy_axis& axis) {
      return axis.destination_stride % VECTOR_BYTES == 0;
    };
    if (row < shortest_peeled_row || !std::ranges::all_of(rows, keeps_alignment)) {
      add(origin, whole, pattern);
      return;
    }
    origin += whole.destination_shift;
    const i64 head = -origin & (VECTOR_BYTES - 1);
    const i64 tail = (row - head) % VECTOR_BYTES;
    for (const i64 bytes : {head, row - head - tail, tail}) {
      if (bytes != 0) add(origin, simplify_axes(move_of(bytes), rows), pattern);
      origin += bytes;
    }
  }

  // The source is given the destination's place and strides, so that it limits nothing.
  void add(i64 origin, const copy_problem& problem, byte_range pattern) {
    piece_draft draft{{problem, origin, origin}};
    draft.args.action = PIECE_FILL;
    draft.args.destination_origin += origin - alignment_;
    for (const piece& next : cut_into_pieces(draft, traits_))
      parts_.emplace_back(next.args, pattern);
  }

  device_traits traits_;
  i64 alignment_;
  std::vector<std::pair<piece_args, byte_range>>
      parts_;  ///< Each with the value's bytes that it repeats.
};

}  // namespace

i64 period_of(std::span<const std::byte> value) {
  for (i64 period = 1; period <= VECTOR_BYTES && std::ssize(value) % period == 0; period *= 2) {
    if (std::equal(value.begin() + period, value.end(), value.begin())) return period;
  }
  return 0;
}

std::unique_ptr<launch_plan> plan_launches(const fill_problem& fill, const device_traits& traits) {
  return std::make_unique<fill_plan>(fill, traits);
}

}  // namespace restride::detail
