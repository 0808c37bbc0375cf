#include <array>

#include <restride/restride.hpp>

int main() {
  namespace rs = restride;
  const std::array source{0, 1, 2, 3, 4, 5};
  std::array<float, 6> result{};
  rs::copy(rs::stream{rs::device::cpu()}, rs::host_view(source.data(), {2, 3}).permute({1, 0}),
           rs::host_view(result.data(), {3, 2}));
  return result == std::array<float, 6>{0, 3, 1, 4, 2, 5} ? 0 : 1;
}
