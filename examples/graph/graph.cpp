// An upload, a transposition with a cast, and a download, captured once as a CUDA graph and then
// replayed for each frame, on a stream of the program's own.

#include <cuda_runtime_api.h>

#include <cstdint>
#include <iostream>
#include <stdexcept>

#include <restride/restride.hpp>

namespace rs = restride;

namespace {

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error{cudaGetErrorString(status)};
}

int count_wrong_values(cudaStream_t queue) {
  const rs::stream s = rs::cuda::borrow_stream(queue, rs::device::best());
  constexpr int rows = 600, columns = 800;

  // A graph holds addresses, so the arrays come first. Its host memory must be pinned.
  rs::array<std::int16_t, 2> input{s, {rows, columns}, rs::pinned};
  rs::array<std::int16_t, 2> uploaded{s, {rows, columns}, rs::pitched};
  rs::array<float, 2> transposed{s, {columns, rows}};
  rs::array<float, 2> output{s, {columns, rows}, rs::pinned};
  const auto turned = uploaded.view().permute({1, 0});
  const rs::copy_plan halve{s.device(), turned, transposed, {.scale = {0.5}}};

  cudaGraph_t graph = nullptr;
  check(cudaStreamBeginCapture(queue, cudaStreamCaptureModeGlobal));
  rs::copy(s, input, uploaded);
  halve(s, turned, transposed);
  rs::copy(s, transposed, output);
  check(cudaStreamEndCapture(queue, &graph));
  cudaGraphExec_t runnable = nullptr;
  check(cudaGraphInstantiate(&runnable, graph, 0));

  const rs::host_accessor in{input};
  const rs::host_accessor out{output};
  int wrong = 0;
  for (int frame = 0; frame < 3; ++frame) {
    for (int y = 0; y < rows; ++y) {
      for (int x = 0; x < columns; ++x) in(y, x) = static_cast<std::int16_t>(frame + 31 * y - x);
    }
    check(cudaGraphLaunch(runnable, queue));
    s.synchronize();
    for (int y = 0; y < rows; ++y) {
      for (int x = 0; x < columns; ++x) wrong += out(x, y) * 2 != static_cast<float>(in(y, x));
    }
  }
  check(cudaGraphExecDestroy(runnable));
  check(cudaGraphDestroy(graph));
  return wrong;
}

}  // namespace

int main() {
  if (rs::device::best().kind() != rs::device_kind::cuda) {
    std::cout << "Skipped: this needs a CUDA device\n";
    return 77;
  }
  cudaStream_t queue = nullptr;
  check(cudaStreamCreate(&queue));
  const int wrong = count_wrong_values(queue);
  check(cudaStreamDestroy(queue));
  std::cout << wrong << " wrong values in 3 replays\n";
  return wrong == 0 ? 0 : 1;
}
