#include <algorithm>
#include <array>
#include <cstring>

#include "plan/batch/pieces.hpp"
#include "plan/simplify.hpp"

namespace restride::detail::gpu {
namespace {

using namespace kernels;

// From this size on, vectors save more than two launches for the ends of the rows cost.
constexpr i64 smallest_peeled_bytes = 1 << 20;
constexpr i64 shortest_peeled_row = 256;

// The fewest bytes, a power of two up to a vector, that `value` repeats; or 0.
i64 period_of(std::span<const std::byte> value) {
  for (i64 period = 1; period <= VECTOR_BYTES && std::ssize(value) % period == 0; period *= 2) {
    if (std::equal(value.begin() + period, value.end(), value.begin())) return period;
  }
  return 0;
}

class fill_planner {
 public:
  fill_planner(launch_list& list, void* buffer, const device_traits& traits)
      : list_{list}, buffer_{buffer}, traits_{traits} {}

  void fill(i64 origin, const std::vector<copy_axis>& axes, std::span<const std::byte> value) {
    i64 low_bits = origin | std::ssize(value) | VECTOR_BYTES;
    for (const copy_axis& axis : axes) low_bits |= axis.destination_stride;
    const i64 alignment = low_bits & -low_bits;
    const i64 period = period_of(value);
    if (period != 0 && period <= alignment) {
      fill_repeating(origin, axes, std::ssize(value), value.first(period));
      return;
    }
    // The kernel holds one aligned unit, so other values are written a part at a time.
    for (i64 done = 0; done < std::ssize(value); done += alignment) {
      fill_repeating(origin + done, axes, alignment, value.subspan(done, alignment));
    }
  }

 private:
  void fill_repeating(i64 origin, const std::vector<copy_axis>& axes, i64 size,
                      std::span<const std::byte> pattern) {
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
  void add(i64 origin, const copy_problem& problem, std::span<const std::byte> pattern) {
    piece_draft draft{{problem, {buffer_, origin}, {buffer_, origin}, {}}, list_.tables};
    std::array<std::byte, VECTOR_BYTES> vector{};
    for (std::size_t i = 0; i < vector.size(); ++i) vector[i] = pattern[i % pattern.size()];
    draft.args.action = PIECE_FILL;
    std::memcpy(&draft.args.element.scale, vector.data(), sizeof(u64));
    std::memcpy(&draft.args.element.bias, vector.data() + sizeof(u64), sizeof(u64));
    for (const piece& next : cut_into_pieces(draft, traits_)) {
      list_.launches.emplace_back(
          indexed_launch{grid_for(next.args, traits_), buffer_, buffer_, nullptr, next.args});
    }
  }

  launch_list& list_;
  void* buffer_;
  const device_traits& traits_;
};

}  // namespace

void plan_fill(launch_list& list, location first, const layout& elements,
               std::span<const std::byte> value, const device_traits& traits) {
  std::vector<copy_axis> axes;
  for (int i = 0; i < elements.rank(); ++i) {
    const i64 stride = elements.strides()[i];
    if (elements.shape()[i] > 1) axes.push_back({elements.shape()[i], stride, stride});
  }
  fill_planner{list, first.buffer, traits}.fill(first.offset, axes, value);
}

}  // namespace restride::detail::gpu
