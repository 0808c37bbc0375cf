#pragma once

// Host arrays in a call whose work is done on a GPU. This is the one place that decides whether a
// kernel uses them where they lie, or the pipeline moves them.

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <restride/array.hpp>

#include "backend/pinned_bus.hpp"

namespace restride::detail {

/// What an array of the host's, which has elements, is to the stream's GPU.
host_memory locate(const stream& s, std::string_view operation, const any_const_view& array);
/// The worst of that, for the host's arrays among these.
template <class View>
host_memory locate_all(const stream& s, std::string_view operation, std::span<const View> arrays);

/// From the shortest stride to the longest.
[[nodiscard]] dims axes_by_stride(const layout& elements);

/// The bytes that follow each other in memory, around any element. `skipped` is an axis that ends a
/// run, or -1.
[[nodiscard]] std::int64_t run_bytes(const layout& elements, int skipped = -1);

/// Each broadcast axis is cut to one index.
template <class View>
View distinct_part(View elements) {
  for (int axis = 0; axis < elements.rank(); ++axis) {
    if (elements.stride(axis) == 0) elements = elements.slice(axis, 0, 1);
  }
  return elements;
}

/// Dense arrays in one allocation, each with the order of axes and the broadcasts of a model.
class packed_arrays {
 public:
  /// The axis `outermost` comes first, whatever its stride, unless it is -1.
  packed_arrays(const stream& s, std::span<const layout> models, int outermost = -1);

  std::vector<any_view> views;

 private:
  std::optional<any_array> memory_;
};

/// Whether a kernel would touch each byte of the host's arrays once, in long runs.
enum class host_access : std::uint8_t { streaming, scattered };

/// Calls `work` once the kernels of the stream's GPU can reach all the arrays. Pinned ones stay if
/// their access is streaming, or if the stream is being captured. Any other of the host's is
/// replaced by an array on the GPU, which is filled before the work, or sent back whole after it.
void across_bus(const stream& s, std::string_view operation, std::span<any_const_view> read,
                std::span<any_view> written, host_access how, const std::function<void()>& work);

}  // namespace restride::detail
