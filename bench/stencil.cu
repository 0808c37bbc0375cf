// A 7-point stencil on a pitched volume, through accessors and by hand-written pointer arithmetic.

#include <algorithm>
#include <cstdio>
#include <exception>
#include <functional>
#include <vector>

#include <restride/restride.hpp>

#include "cli/bench/timing.hpp"

namespace rs = restride;

namespace {

/// Each thread computes `Points` points along z.
template <class Index, int Points>
__global__ void with_accessors(rs::cuda::accessor<const float, 3, Index> in,
                               rs::cuda::accessor<float, 3, Index> out) {
  const Index x = blockIdx.x * blockDim.x + threadIdx.x;
  const Index y = blockIdx.y * blockDim.y + threadIdx.y;
  Index z = (blockIdx.z * blockDim.z + threadIdx.z) * Points;
  if (x < 1 || y < 1 || x >= in.extent(2) - 1 || y >= in.extent(1) - 1) return;
  for (int point = 0; point < Points; ++point, ++z) {
    if (z < 1 || z >= in.extent(0) - 1) continue;
    out(z, y, x) = in(z, y, x - 1) + in(z, y, x + 1) + in(z, y - 1, x) + in(z, y + 1, x) +
                   in(z - 1, y, x) + in(z + 1, y, x) - 6 * in(z, y, x);
  }
}

/// `row` and `slice` are in elements.
template <int Points>
__global__ void by_hand(const float* __restrict__ in, float* __restrict__ out, int3 extent,
                        std::int64_t row, std::int64_t slice) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  int z = (blockIdx.z * blockDim.z + threadIdx.z) * Points;
  if (x < 1 || y < 1 || x >= extent.x - 1 || y >= extent.y - 1) return;
  for (int point = 0; point < Points; ++point, ++z) {
    if (z < 1 || z >= extent.z - 1) continue;
    const std::int64_t at = z * slice + y * row + x;
    const float* p = in + at;
    out[at] = p[-1] + p[1] + p[-row] + p[row] + p[-slice] + p[slice] - 6 * p[0];
  }
}

template <int Points>
void compare(const rs::stream& s, int n, dim3 block) {
  std::vector<float> values(std::size_t{1} * n * n * n);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i * i % 8191);
  rs::array<float, 3> in{s, {n, n, n}, rs::pitched};
  rs::array<float, 3> out{s, {n, n, n}, rs::pitched};
  rs::copy(s, rs::host_view(values.data(), in.shape()), in);

  const cudaStream_t queue = rs::cuda::native_handle(s);
  const dim3 grid((n - 1) / block.x + 1, (n - 1) / block.y + 1, (n - 1) / (block.z * Points) + 1);
  const std::function<void()> kernels[] = {
      [&] {
        by_hand<Points><<<grid, block, 0, queue>>>(in.data(), out.data(), int3{n, n, n},
                                                   in.stride(1) / 4, in.stride(0) / 4);
      },
      [&] {
        with_accessors<std::int32_t, Points><<<grid, block, 0, queue>>>(
            rs::cuda::make_accessor<std::int32_t>(in), rs::cuda::make_accessor<std::int32_t>(out));
      },
      [&] {
        with_accessors<std::int64_t, Points>
            <<<grid, block, 0, queue>>>(rs::cuda::accessor(in), rs::cuda::accessor(out));
      }};

  std::vector<float> expected;
  for (const auto& kernel : kernels) {
    rs::copy(s, in, out);  // So that no kernel inherits the last one's result.
    kernel();
    rs::copy(s, out, rs::host_view(values.data(), in.shape()));
    if (expected.empty()) expected = values;
    if (values != expected) throw rs::error{"the kernels disagree"};
  }

  const auto narrow = rs::cli::bench::time_on_device(s, kernels[1], kernels[0]);
  const auto wide = rs::cli::bench::time_on_device(s, kernels[2], kernels[0]);
  std::printf(
      "%d^3, blocks of %3u x %u x %u, %d a thread: by hand %6.1f us, 32-bit ratio %.3f, 64-bit "
      "ratio %.3f\n",
      n, block.x, block.y, block.z, Points, narrow.baseline * 1e6,
      narrow.baseline / narrow.operation, wide.baseline / wide.operation);
}

}  // namespace

int main() try {
  const rs::stream s{rs::device::parse("cuda:0")};
  std::printf("%s\n", s.device().info().name.c_str());
  compare<1>(s, 300, dim3(32, 8));
  compare<1>(s, 300, dim3(128, 2));
  compare<1>(s, 400, dim3(32, 4, 4));
  compare<8>(s, 300, dim3(32, 8));
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
