#include <cuda_runtime_api.h>

#include <restride/cuda/interop.hpp>
#include <restride/restride.hpp>

#include "backend/access.hpp"
#include "backend/cuda/stream.hpp"
#include "support/devices.hpp"
#include "support/refusal.hpp"

namespace restride::test {
namespace {

struct stats_on_cuda : device_test {
  void SetUp() override {
    if (s.device().kind() != device_kind::cuda) GTEST_SKIP() << "this is not a CUDA device";
  }
};
INSTANTIATE_TEST_SUITE_P(, stats_on_cuda, testing::ValuesIn(device::all()), device_test_name);

TEST_P(stats_on_cuda, a_graph_outlives_its_plan_and_reads_new_data) {
  cudaStream_t handle =
      static_cast<detail::cuda::cuda_stream&>(detail::access::backend(s)).handle();
  array<float, 1> source{s, {1'000'000}};
  array<double, 1> mean{s, {1}};
  cudaGraph_t graph = nullptr;
  ASSERT_EQ(cudaStreamBeginCapture(handle, cudaStreamCaptureModeGlobal), cudaSuccess);
  stats_plan{s.device(), source}(s, source, {.mean = mean.view().select(0, 0)});
  EXPECT_REFUSED(stats(s, source), unsupported_error, "stats_plan");
  ASSERT_EQ(cudaStreamEndCapture(handle, &graph), cudaSuccess);
  cudaGraphExec_t runnable = nullptr;
  ASSERT_EQ(cudaGraphInstantiate(&runnable, graph, 0), cudaSuccess);
  cudaGraphDestroy(graph);

  for (const float value : {3.0F, 5.0F}) {
    copy(s, host_view(&value, {1}).broadcast({1'000'000}), source);
    ASSERT_EQ(cudaGraphLaunch(runnable, handle), cudaSuccess);
    double result = 0;
    copy(s, mean, host_view(&result, {1}));
    EXPECT_EQ(result, value);
  }
  cudaGraphExecDestroy(runnable);
}

TEST_P(stats_on_cuda, results_outlive_a_stream_that_its_owner_destroys) {
  constexpr std::int64_t count = 50'000'000;
  array<float, 1> source{s, {count}};
  const float value = 7;
  copy(s, host_view(&value, {1}).broadcast({count}), source);
  s.synchronize();
  cudaStream_t own = nullptr;
  ASSERT_EQ(cudaStreamCreateWithFlags(&own, cudaStreamNonBlocking), cudaSuccess);
  const pending_statistics pending = stats(cuda::borrow_stream(own, s.device()), source);
  ASSERT_EQ(cudaStreamDestroy(own), cudaSuccess);
  EXPECT_EQ(pending.get().count[0], count);
  EXPECT_EQ(pending.get().mean[0], value);
}

TEST_P(stats_on_cuda, more_than_2_to_the_32_elements_are_counted) {
  // Overlapping rows make 2^35 elements, and 2^31 vectors, out of very little memory.
  constexpr std::int64_t side = std::int64_t{1} << 18;
  array<std::uint8_t, 1> line{s, {side + 16 * side}};
  const std::uint8_t pair[] = {1, 255};
  copy(s, host_view(pair, {2}).broadcast({line.size() / 2, 2}), line.view().reshape({-1, 2}));
  const any_const_view all = line;
  const statistics found =
      stats(s, all.as_strided({dtype::uint8, {side / 2, side}, {32, 1}})).get();
  EXPECT_EQ(found.count[0], side * side / 2);
  EXPECT_EQ(found.mean[0], 128);
  EXPECT_EQ(found.std[0], 127);
}

}  // namespace
}  // namespace restride::test
