#include "ops/crossing.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include <restride/detail/rehearsal.hpp>

#include "ops/batch.hpp"
#include "platform/arithmetic.hpp"
#include "runtime/route.hpp"
#include "runtime/submit.hpp"

namespace restride::detail {

dims axes_by_stride(const layout& elements) {
  dims axes = elements.shape();
  std::iota(axes.begin(), axes.end(), 0);
  std::ranges::sort(axes, {}, [&](std::int64_t axis) {
    return std::pair{std::abs(elements.strides()[axis]), -axis};
  });
  return axes;
}

host_memory locate(const stream& s, std::string_view operation, const any_const_view& array) {
  return locate_for(s.device(), operation, first_element(array), array.layout().footprint());
}

template <class View>
host_memory locate_all(const stream& s, std::string_view operation, std::span<const View> arrays) {
  host_memory worst = host_memory::pinned;
  for (const View& array : arrays) {
    if (!array.device().is_cpu() || array.size() == 0) continue;
    const host_memory next = locate(s, operation, array);
    // Pinned arrays may be written by queued work, so beside pageable ones they are like mixed
    // memory.
    worst = &array == arrays.data() || next == worst ? next : host_memory::mixed;
  }
  return worst;
}
template host_memory locate_all(const stream&, std::string_view, std::span<const any_const_view>);
template host_memory locate_all(const stream&, std::string_view, std::span<const any_view>);

std::int64_t run_bytes(const layout& elements, int skipped) {
  std::int64_t run = elements.dtype().size();
  for (const std::int64_t axis : axes_by_stride(elements)) {
    if (axis != skipped && std::abs(elements.strides()[axis]) == run) run *= elements.shape()[axis];
  }
  return run;
}

packed_arrays::packed_arrays(const stream& s, std::span<const layout> models, int outermost) {
  std::vector<layout> layouts;
  std::int64_t bytes = 0;
  for (const layout& model : models) {
    dims strides = model.strides();
    std::int64_t inside = model.dtype().size();
    for (const std::int64_t axis : axes_by_stride(model)) {
      if (axis != outermost && strides[axis] != 0)
        strides[axis] = std::exchange(inside, inside * model.shape()[axis]);
    }
    if (outermost >= 0)
      strides[outermost] = std::exchange(inside, inside * model.shape()[outermost]);
    layouts.emplace_back(model.dtype(), model.shape(), strides, bytes);
    bytes += round_up(inside, alignment_period);
  }
  const memory block =
      memory_of(memory_.emplace(s, dtype::uint8, dims{bytes}, uninitialized).view());
  for (const layout& next : layouts) views.push_back(make_view<any_view>(block, next));
}

void across_bus(const stream& s, std::string_view operation, std::span<any_const_view> read,
                std::span<any_view> written, host_access how, const std::function<void()>& work) {
  if (rehearsal::is_on()) return;
  const bool is_captured = s.is_capturing();
  std::vector<layout> models;
  const auto find_staged = [&]<class View>(std::span<View> arrays) {
    std::vector<View*> staged;
    for (View& array : arrays) {
      if (!array.device().is_cpu() || array.size() == 0) continue;
      const bool is_pinned = locate(s, operation, array) == host_memory::pinned;
      if (is_pinned && (is_captured || how == host_access::streaming)) continue;
      staged.push_back(&array);
      models.push_back(array.layout());
    }
    return staged;
  };
  const std::vector uploaded = find_staged(read);
  const std::vector downloaded = find_staged(written);
  if (models.empty()) return work();
  refuse_capture(operation, s, staged_transfer);
  const packed_arrays on_gpu{s, models};
  auto next = on_gpu.views.begin();
  std::vector<copy_pair> pairs;
  for (any_const_view* array : uploaded) {
    pairs.push_back({distinct_part(*array), distinct_part(*next)});
    *array = *next++;
  }
  copy_checked_pairs(s, operation, pairs);
  pairs.clear();
  for (any_view* array : downloaded) {
    pairs.push_back({*next, *array});
    *array = *next++;
  }
  work();
  copy_checked_pairs(s, operation, pairs);
}

}  // namespace restride::detail
