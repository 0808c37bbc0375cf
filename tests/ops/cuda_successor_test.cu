// Calls beside other libraries' kernels that start early, or that let the next one do so. Some have
// read before they waited.

#include <cuda_runtime.h>

#include <functional>
#include <utility>
#include <vector>

#include <restride/cuda/interop.hpp>

#include "support/cuda_fixture.hpp"

namespace restride::test {
namespace {

using cuda_successor = cuda_test;

__global__ void read_without_waiting(const float* last, float* seen) {
  *seen = *static_cast<const volatile float*>(last);
}

__global__ void write_late(float* all, int count, float value) {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
  for (const long long start = clock64(); clock64() - start < 200'000;) {
  }
  for (int i = static_cast<int>(threadIdx.x); i < count; i += static_cast<int>(blockDim.x))
    all[i] = value;
}

TEST_F(cuda_successor, a_call_reads_nothing_before_its_predecessor_has_ended) {
  constexpr std::int64_t side = 256;
  array<float, 2> source{s, {side, side}};
  array<float, 2> out{s, {side, side}};
  array<float, 2> ones{s, {side, side}};
  array<std::uint8_t, 2> pairs{s, {side, side / 2}};
  fill(s, ones, 1);
  const any_view all = source.view();
  const any_view results = any_view{out.view()}.reshape({-1});
  const auto mean_of = [&](const any_view& elements, const stats_options& how) {
    const stats_plan plan{s.device(), elements, how};
    const std::int64_t count = layout{dtype::float32, plan.shape()}.size();
    plan(s, elements, {.mean = results.slice(0, 0, count).reshape(plan.shape())});
  };
  const auto scales_of = [&](const any_view& elements) {
    quantize(s, elements, pairs, results.slice(0, 0, side * side / 16).reshape({side, -1}), {1, 16},
             scale_rule::absmax, {four_bits::int4});
  };
  // Each makes the first result the source's value over this.
  const std::vector<std::pair<std::function<void()>, float>> calls{
      {[&] { copy(s, all.permute({1, 0}), out); }, 1},
      {[&] { roll(s, all, out, {3}, {1}); }, 1},
      {[&] { copy(s, all, out, calibrated({.deviation = any_const_view{ones.view()}})); }, 1},
      {[&] { mean_of(all, {}); }, 1},
      {[&] { mean_of(all, {.axis = {0}}); }, 1},
      {[&] { mean_of(all, {.axis = {1}}); }, 1},
      {[&] { mean_of(all.slice(1, 1, 50), {}); }, 1},
      {[&] { mean_of(all.slice(1, 1, 4), {.axis = {1}}); }, 1},
      {[&] { scales_of(all); }, 7},
      {[&] { scales_of(all.permute({1, 0})); }, 7}};
  for (int run = 1; run <= 3 * std::ssize(calls); ++run) {
    const auto& [call, divisor] = calls[run % calls.size()];
    write_late<<<1, 256, 0, cuda::native_handle(s)>>>(source.data(), side * side, 7.0F * run);
    call();
    float value = 0;
    copy(s, results.slice(0, 0, 1), host_view(&value, {1}));
    EXPECT_EQ(value, 7.0F * run / divisor) << "call " << run % calls.size();
  }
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
