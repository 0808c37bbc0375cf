// Other libraries have had kernels that ask to start early, and then read before they wait.

#include <cuda_runtime.h>

#include <functional>
#include <vector>

#include <restride/cuda/interop.hpp>

#include "support/cuda_fixture.hpp"

namespace restride::test {
namespace {

using cuda_successor = cuda_test;

__global__ void read_without_waiting(const float* last, float* seen) {
  *seen = *static_cast<const volatile float*>(last);
}

TEST_F(cuda_successor, never_starts_before_a_call_has_written_everything) {
  cudaDeviceProp properties{};
  EXPECT_CUDA(cudaGetDeviceProperties(&properties, s.device().index()));
  if (properties.major < 9) GTEST_SKIP() << "kernels start early only on sm_90 and later";
  constexpr std::int64_t side = 701;
  array<float, 2> source{s, {side, side}};
  array<float, 2> out{s, {side, side}};
  array<float, 1> seen{s, {1}};
  const std::vector<std::function<void()>> calls{
      [&] { copy(s, source.view().permute({1, 0}), out); },
      [&] { copy(s, source.view().flip(1), out); }, [&] { roll(s, source, out, {3}, {1}); },
      [&] { gather(s, source, out, std::vector<std::int64_t>(side, 5), 0); }};

  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t launch{1, 1, 0, cuda::native_handle(s), &early, 1};
  for (int run = 1; run <= 80; ++run) {
    gate held{launch.stream};
    fill(s, source, run);
    calls[run % calls.size()]();
    EXPECT_CUDA(cudaLaunchKernelEx(&launch, read_without_waiting, out.data() + side * side - 1,
                                   seen.data()));
    held.open();
    float value = 0;
    copy(s, seen, host_view(&value, {1}));
    EXPECT_EQ(value, static_cast<float>(run));
  }
}

}  // namespace
}  // namespace restride::test
