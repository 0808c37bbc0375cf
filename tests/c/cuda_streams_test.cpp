#include "c/c_fixture.hpp"
#include "support/cuda_fixture.hpp"

namespace restride::test {
namespace {

using c_on_cuda = cuda_test;

TEST_F(c_on_cuda, a_callers_stream_and_memory_serve_and_can_be_captured) {
  const restride_device gpu{RESTRIDE_CUDA, 0};
  cudaStream_t own = nullptr;
  void* memory = nullptr;
  const auto values = counting<float>(6);
  EXPECT_CUDA(cudaStreamCreate(&own));
  EXPECT_CUDA(cudaMalloc(&memory, 48));
  EXPECT_CUDA(cudaMemset(memory, 0xff, 48));
  EXPECT_CUDA(cudaMemcpy(memory, values.data(), 24, cudaMemcpyHostToDevice));
  float* const second = static_cast<float*>(memory) + 6;

  restride_stream* borrowed = nullptr;
  void* handle = nullptr;
  restride_view from{}, to{};
  const extents shape{2, 3};
  EXPECT_OK(restride_stream_borrow_cuda(gpu, own, &borrowed));
  EXPECT_OK(restride_stream_cuda_handle(borrowed, &handle));
  EXPECT_EQ(handle, own);
  EXPECT_OK(restride_view_column_major(gpu, memory, RESTRIDE_FLOAT32, 2, shape.data(), &from));
  EXPECT_OK(restride_view_row_major(gpu, second, RESTRIDE_FLOAT32, 2, shape.data(), &to));
  EXPECT_STATUS(restride_view_row_major(gpu, values.data(), RESTRIDE_FLOAT32, 2, shape.data(), &to),
                RESTRIDE_DEVICE_ERROR, "host memory");

  cudaGraph_t graph = nullptr;
  cudaGraphExec_t replay = nullptr;
  EXPECT_CUDA(cudaStreamBeginCapture(own, cudaStreamCaptureModeGlobal));
  EXPECT_OK(restride_copy(borrowed, &from, &to, nullptr));
  EXPECT_CUDA(cudaStreamEndCapture(own, &graph));
  EXPECT_CUDA(cudaGraphInstantiate(&replay, graph, 0));
  EXPECT_CUDA(cudaGraphLaunch(replay, own));
  std::vector<float> result(6);
  EXPECT_CUDA(cudaMemcpy(result.data(), second, 24, cudaMemcpyDeviceToHost));
  EXPECT_EQ(result, (std::vector<float>{1, 3, 5, 2, 4, 6}));

  EXPECT_OK(restride_stream_destroy(borrowed));
  EXPECT_CUDA(cudaGraphExecDestroy(replay));
  EXPECT_CUDA(cudaGraphDestroy(graph));
  EXPECT_CUDA(cudaStreamDestroy(own));
  EXPECT_CUDA(cudaFree(memory));
}

}  // namespace
}  // namespace restride::test
