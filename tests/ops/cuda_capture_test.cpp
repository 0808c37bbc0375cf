#include <array>
#include <deque>

#include <cuda_runtime_api.h>

#include <restride/cuda/interop.hpp>

#include "support/mirror.hpp"

namespace restride::test {
namespace {

TEST(batch_capture, each_call_is_one_node_and_the_graph_outlives_the_plan) {
  if (device::best().kind() != device_kind::cuda) GTEST_SKIP() << "there is no CUDA device";
  const stream s{device::best()};
  cudaStream_t handle = cuda::native_handle(s);
  mirror from{s, {dtype::int32, {4, 50}}, 1};
  mirror floats{s, {dtype::float32, {50}}, 2, guard};
  mirror to{s, {dtype::int32, {4, 50}}, 3, guard};
  array<std::int32_t, 1> bad{s, {1}};
  const auto row = [](const any_view& whole, int i) { return whole.slice(0, i, i + 1); };

  ASSERT_EQ(cudaStreamBeginCapture(handle, cudaStreamCaptureModeGlobal), cudaSuccess);
  copy_batch(s,
             {{from.view().select(0, 0), floats.view()}, {row(from.view(), 1), row(to.view(), 0)}});
  gather(s, from.view(), row(to.view(), 1), std::vector<std::int64_t>{3}, 0);
  fill(s, bad, 4);
  gather(s, from.view(), row(to.view(), 2), bad, 0);
  cudaGraph_t graph = nullptr;
  ASSERT_EQ(cudaStreamEndCapture(handle, &graph), cudaSuccess);
  std::size_t nodes = 0;
  ASSERT_EQ(cudaGraphGetNodes(graph, nullptr, &nodes), cudaSuccess);
  EXPECT_EQ(nodes, 4U);

  cudaGraphExec_t runnable = nullptr;
  ASSERT_EQ(cudaGraphInstantiateWithFlags(&runnable, graph, 0), cudaSuccess);
  ASSERT_EQ(cudaGraphLaunch(runnable, handle), cudaSuccess);
  EXPECT_REFUSED(cuda::borrow_stream(handle, s.device()).synchronize(), range_error, "gather");
  reference_copy(from.twin().select(0, 0), floats.twin());
  reference_copy(row(from.twin(), 1), row(to.twin(), 0));
  reference_copy(row(from.twin(), 3), row(to.twin(), 1));
  fill(stream{device::cpu()}, row(to.twin(), 2), 0);
  EXPECT_TRUE(floats.agrees());
  EXPECT_TRUE(to.agrees());
  cudaGraphExecDestroy(runnable);
  cudaGraphDestroy(graph);
}

TEST(pages_capture, many_arrays_take_one_launch) {
  if (device::best().kind() != device_kind::cuda) GTEST_SKIP() << "there is no CUDA device";
  const stream s{device::best()};
  std::deque<array<float, 2>> arrays;
  std::vector<any_const_view> sources;
  std::vector<any_view> destinations;
  for (int i = 0; i < 1000; ++i) {
    sources.emplace_back(arrays.emplace_back(s, std::array<std::int64_t, 2>{5, 300}).view());
    destinations.emplace_back(arrays.emplace_back(s, std::array<std::int64_t, 2>{5, 300}).view());
  }
  array<float, 2> joined{s, {5000, 300}};
  cudaStream_t handle = cuda::native_handle(s);
  ASSERT_EQ(cudaStreamBeginCapture(handle, cudaStreamCaptureModeGlobal), cudaSuccess);
  concatenate(s, sources, joined, 0);
  copy_pages(s, sources, std::vector<std::int64_t>{4, 1}, destinations,
             std::vector<std::int64_t>{0, 3}, 0);
  cudaGraph_t graph = nullptr;
  ASSERT_EQ(cudaStreamEndCapture(handle, &graph), cudaSuccess);
  std::size_t nodes = 0;
  ASSERT_EQ(cudaGraphGetNodes(graph, nullptr, &nodes), cudaSuccess);
  EXPECT_EQ(nodes, 2U);
  cudaGraphDestroy(graph);
}

// Each copy reads what the one before it wrote, so a kernel that started too early would show.
TEST(copy_capture, new_shapes_need_no_warm_up_and_keep_their_order) {
  if (device::best().kind() != device_kind::cuda) GTEST_SKIP() << "there is no CUDA device";
  const stream s{device::best()};
  cudaStream_t handle = cuda::native_handle(s);
  const std::array<dims, 4> orders{{{2, 1, 0}, {1, 0, 2}, {0, 2, 1}, {1, 2, 0}}};
  std::deque<mirror> chain;
  chain.emplace_back(s, layout{dtype::int32, {67, 131, 44}}, 1);
  for (const dims& order : orders) {
    chain.emplace_back(s, layout{dtype::int32, chain.back().view().permute(order).shape()},
                       chain.size() + 1, guard);
  }

  ASSERT_EQ(cudaStreamBeginCapture(handle, cudaStreamCaptureModeGlobal), cudaSuccess);
  for (std::size_t i = 0; i < orders.size(); ++i)
    copy(s, chain[i].view().permute(orders[i]), chain[i + 1].view());
  cudaGraph_t graph = nullptr;
  ASSERT_EQ(cudaStreamEndCapture(handle, &graph), cudaSuccess);
  std::size_t nodes = 0;
  ASSERT_EQ(cudaGraphGetNodes(graph, nullptr, &nodes), cudaSuccess);
  EXPECT_EQ(nodes, orders.size());

  cudaGraphExec_t runnable = nullptr;
  ASSERT_EQ(cudaGraphInstantiateWithFlags(&runnable, graph, 0), cudaSuccess);
  ASSERT_EQ(cudaGraphLaunch(runnable, handle), cudaSuccess);
  for (std::size_t i = 0; i < orders.size(); ++i) {
    reference_copy(chain[i].twin().permute(orders[i]), chain[i + 1].twin());
    EXPECT_TRUE(chain[i + 1].agrees()) << i;
  }
  cudaGraphExecDestroy(runnable);
  cudaGraphDestroy(graph);
}

}  // namespace
}  // namespace restride::test
