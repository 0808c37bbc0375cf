#include <cuda_runtime.h>

#include <memory>
#include <string>

#include <restride/cuda/interop.hpp>
#include <restride/error.hpp>

#include "cli/bench/cuda_graphs.hpp"

namespace restride::cli::bench {
namespace {

// These are what PyTorch's own elementwise kernels use.
constexpr int block_threads = 128;
constexpr int vectors_per_thread = 2;
constexpr int block_vectors = block_threads * vectors_per_thread;

__global__ void negate(const int4* __restrict__ source, int4* __restrict__ destination,
                       std::int64_t count) {
  const std::int64_t first = std::int64_t{blockIdx.x} * block_vectors + threadIdx.x;
  int4 held[vectors_per_thread];
  for (int i = 0; i < vectors_per_thread; ++i) {
    if (first + i * block_threads < count) held[i] = source[first + i * block_threads];
  }
  for (int i = 0; i < vectors_per_thread; ++i) {
    if (first + i * block_threads < count)
      destination[first + i * block_threads] = {-held[i].x, -held[i].y, -held[i].z, -held[i].w};
  }
}

void check(cudaError_t status) {
  if (status != cudaSuccess)
    throw device_error{std::string{"CUDA reports "} + cudaGetErrorString(status)};
}

}  // namespace

launcher capture_graph(const stream& s, const launcher& queue) {
  const cudaStream_t handle = cuda::native_handle(s);
  check(cudaSetDevice(s.device().index()));
  check(cudaStreamBeginCapture(handle, cudaStreamCaptureModeThreadLocal));
  cudaGraph_t graph = nullptr;
  try {
    queue();
  } catch (...) {
    if (cudaStreamEndCapture(handle, &graph) == cudaSuccess) cudaGraphDestroy(graph);
    throw;
  }
  check(cudaStreamEndCapture(handle, &graph));
  cudaGraphExec_t made = nullptr;
  const cudaError_t status = cudaGraphInstantiate(&made, graph);
  cudaGraphDestroy(graph);
  check(status);
  const std::shared_ptr<CUgraphExec_st> ready{made, cudaGraphExecDestroy};
  return [ready, handle] { check(cudaGraphLaunch(ready.get(), handle)); };
}

void queue_plain_kernel(const stream& s, const void* source, void* destination,
                        std::int64_t bytes) {
  const std::int64_t count = bytes / std::int64_t{sizeof(int4)};
  const auto blocks = static_cast<unsigned>(count / block_vectors + 1);
  negate<<<blocks, block_threads, 0, cuda::native_handle(s)>>>(
      static_cast<const int4*>(source), static_cast<int4*>(destination), count);
  check(cudaGetLastError());
}

}  // namespace restride::cli::bench
