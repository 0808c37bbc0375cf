// A 7-point stencil on a pitched volume, through accessors and by hand-written pointer arithmetic.

#include <algorithm>
#include <cstdio>
#include <exception>
#include <vector>

#include <restride/restride.hpp>

namespace rs = restride;

namespace {

template <class Index>
__global__ void with_accessors(rs::cuda::accessor<const float, 3> in,
                               rs::cuda::accessor<float, 3> out) {
  const Index x = blockIdx.x * blockDim.x + threadIdx.x;
  const Index y = blockIdx.y * blockDim.y + threadIdx.y;
  const Index z = blockIdx.z * blockDim.z + threadIdx.z;
  if (x < 1 || y < 1 || z < 1) return;
  if (x >= in.extent(2) - 1 || y >= in.extent(1) - 1 || z >= in.extent(0) - 1) return;
  out(z, y, x) = in(z, y, x - 1) + in(z, y, x + 1) + in(z, y - 1, x) + in(z, y + 1, x) +
                 in(z - 1, y, x) + in(z + 1, y, x) - 6 * in(z, y, x);
}

/// `row` and `slice` are in elements.
__global__ void by_hand(const float* __restrict__ in, float* __restrict__ out, int3 extent,
                        std::int64_t row, std::int64_t slice) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  const int z = blockIdx.z * blockDim.z + threadIdx.z;
  if (x < 1 || y < 1 || z < 1) return;
  if (x >= extent.x - 1 || y >= extent.y - 1 || z >= extent.z - 1) return;
  const std::int64_t at = z * slice + y * row + x;
  const float* p = in + at;
  out[at] = p[-1] + p[1] + p[-row] + p[row] + p[-slice] + p[slice] - 6 * p[0];
}

template <class Launch>
double seconds_for(const rs::stream& s, const Launch& launch) {
  constexpr int launches = 10;
  const rs::event start = s.record();
  for (int i = 0; i < launches; ++i) launch();
  return s.record().seconds_since(start) / launches;
}

template <class Index>
void compare(const rs::stream& s, int n, dim3 block) {
  std::vector<float> values(std::size_t{1} * n * n * n);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i * i % 8191);
  rs::array<float, 3> in{s, {n, n, n}, rs::pitched};
  rs::array<float, 3> out{s, {n, n, n}, rs::pitched};
  rs::copy(s, rs::host_view(values.data(), in.shape()), in);

  const cudaStream_t queue = rs::cuda::native_handle(s);
  const dim3 grid((n - 1) / block.x + 1, (n - 1) / block.y + 1, (n - 1) / block.z + 1);
  const auto accessed = [&] {
    with_accessors<Index>
        <<<grid, block, 0, queue>>>(rs::cuda::accessor(in), rs::cuda::accessor(out));
  };
  const auto written = [&] {
    by_hand<<<grid, block, 0, queue>>>(in.data(), out.data(), int3{n, n, n}, in.stride(1) / 4,
                                       in.stride(0) / 4);
  };

  std::vector<float> expected(values.size());
  accessed();
  rs::copy(s, out, rs::host_view(values.data(), in.shape()));
  written();
  rs::copy(s, out, rs::host_view(expected.data(), in.shape()));
  if (values != expected) throw rs::error{"the two kernels disagree"};

  std::vector<double> ours;
  std::vector<double> theirs;
  for (int round = 0; round < 9; ++round) {
    ours.push_back(seconds_for(s, accessed));
    theirs.push_back(seconds_for(s, written));
  }
  std::sort(ours.begin(), ours.end());
  std::sort(theirs.begin(), theirs.end());
  std::printf(
      "%zu-bit indices, %4d^3, blocks of %3u x %u x %u: accessors %7.1f us, by hand %7.1f us, "
      "ratio %.3f\n",
      8 * sizeof(Index), n, block.x, block.y, block.z, ours[4] * 1e6, theirs[4] * 1e6,
      theirs[4] / ours[4]);
}

}  // namespace

int main() try {
  const rs::stream s{rs::device::parse("cuda:0")};
  std::printf("%s\n", s.device().info().name.c_str());
  for (const int n : {300, 512}) {
    for (const dim3 block : {dim3(32, 8), dim3(128, 2), dim3(32, 4, 4)}) {
      compare<int>(s, n, block);
      compare<std::int64_t>(s, n, block);
    }
  }
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
