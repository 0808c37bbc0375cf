// Heat spreads through a pitched volume. Before each step the host writes a hot box into it, and at
// the end it prints a part of one plane.

#include <cmath>
#include <iostream>
#include <utility>
#include <vector>

#include <restride/restride.hpp>

namespace rs = restride;

__global__ void diffuse(rs::cuda::accessor<const float, 3> in, rs::cuda::accessor<float, 3> out) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x + 1;
  const int y = blockIdx.y + 1;
  const int z = blockIdx.z + 1;
  if (x >= in.extent(2) - 1) return;
  out(z, y, x) = (in(z, y, x - 1) + in(z, y, x + 1) + in(z, y - 1, x) + in(z, y + 1, x) +
                  in(z - 1, y, x) + in(z + 1, y, x) + 2 * in(z, y, x)) /
                 8;
}

int main() {
  if (rs::device::best().kind() != rs::device_kind::cuda) {
    std::cout << "Skipped: this needs a CUDA device\n";
    return 77;
  }
  const rs::stream s{rs::device::best()};
  constexpr int depth = 40, height = 50, width = 70, steps = 8;
  rs::array<float, 3> now{s, {depth, height, width}, rs::pitched};
  rs::array<float, 3> next{s, {depth, height, width}, rs::pitched};

  const std::vector<double> heat(2 * 2 * 2, 100.0);
  for (int step = 0; step < steps; ++step) {
    // The source moves along x faster than heat does, so it always lands on cold cells.
    const int x = 10 + 6 * step;
    const auto box = now.view().slice(0, 19, 21).slice(1, 24, 26).slice(2, x, x + 2);
    rs::copy(s, rs::host_view(heat.data(), {2, 2, 2}), box);

    const dim3 grid((width + 63) / 64, height - 2, depth - 2);
    diffuse<<<grid, 64, 0, rs::cuda::native_handle(s)>>>(rs::cuda::accessor(now),
                                                         rs::cuda::accessor(next));
    std::swap(now, next);
  }
  rs::print(s, std::cout, now.view().select(0, 20).slice(0, 22, 28).slice(1, 49, 57),
            {.precision = 1});

  // No heat has reached a wall, so all of it is still there.
  std::vector<double> all(now.size());
  rs::copy(s, now, rs::host_view(all.data(), now.shape()));
  double total = 0;
  for (const double cell : all) total += cell;
  std::cout << "total heat: " << total << '\n';
  return std::abs(total - steps * 800) < 0.1 ? 0 : 1;
}
