// Memory use over many arrays, and after an allocation fails. This program counts and fails the
// calling thread's allocations itself, so it holds no other tests.

#include <malloc.h>

#include <cerrno>
#include <cstdlib>
#include <new>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include <restride/cuda/interop.hpp>
#include <restride/restride.hpp>

#include "support/devices.hpp"
#include "support/property.hpp"

#ifdef RESTRIDE_HAS_CUDA
#include "backend/access.hpp"
#include "backend/cuda/device.hpp"
#endif

namespace {

thread_local std::int64_t live_objects = 0;
thread_local std::int64_t until_failure = -1;

bool fails_now() {
  return until_failure >= 0 && until_failure-- == 0;
}

}  // namespace

void* operator new(std::size_t bytes) {
  void* block = fails_now() ? nullptr : std::malloc(bytes == 0 ? 1 : bytes);
  if (block == nullptr) throw std::bad_alloc{};
  ++live_objects;
  return block;
}
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  ++live_objects;
  return std::malloc(bytes == 0 ? 1 : bytes);
}
void operator delete(void* block) noexcept {
  if (block != nullptr) --live_objects;
  std::free(block);
}
void operator delete(void* block, std::size_t /*bytes*/) noexcept {
  operator delete(block);
}

// Where the CPU's arrays come from.
extern "C" int posix_memalign(void** memptr, std::size_t alignment, std::size_t size) noexcept {
  *memptr = fails_now() ? nullptr : memalign(alignment, size);
  return *memptr == nullptr ? ENOMEM : 0;
}

namespace restride::test {
namespace {

RESTRIDE_SUITE_ON_EVERY_DEVICE(memory_use);

#ifdef RESTRIDE_HAS_CUDA
detail::cuda::device_state& cuda_state(device where) {
  return static_cast<detail::cuda::cuda_device&>(detail::backend_of(where)).state();
}
#endif

struct usage {
  std::int64_t objects = 0;
  std::int64_t heap_bytes = 0;  ///< A sanitizer hides these, and finds the leaks itself.
  std::int64_t device_bytes = 0;
};

usage settled_usage(const stream& s) {
  {
    const array<char, 1> frees_what_was_put_off{s, {1}};
  }
  s.synchronize();
  usage now;
#ifdef RESTRIDE_HAS_CUDA
  if (s.device().kind() == device_kind::cuda) {
    auto& state = cuda_state(s.device());
    const detail::cuda::context_scope scope{state.context};
    cudaDeviceSynchronize();
    release_finished();
    cudaDeviceSynchronize();
    now.device_bytes = state.arrays.bytes_in_use() + state.tables.bytes_in_use();
  }
#endif
  const auto heap = mallinfo2();
  now.heap_bytes = static_cast<std::int64_t>(heap.uordblks + heap.hblkhd);
  now.objects = live_objects;
  return now;
}

TEST_P(memory_use, is_flat_over_100000_arrays) {
  const auto cycle = [&](int count) {
    for (int i = 1; i <= count; ++i) {
      const array<float, 2> a{s, {1 + i % 7, 17 + i % 300}, i % 2 == 0 ? pitched : uninitialized};
      if (i % 100 == 0) s.synchronize();  // A driver keeps the memory of its longest queue.
    }
  };
  cycle(2100);
  const usage before = settled_usage(s);
  cycle(scaled(100'000));
  const usage after = settled_usage(s);
  EXPECT_EQ(after.device_bytes, before.device_bytes);
  // The smallest leak, a block of 32 bytes a cycle, would be six times this.
  EXPECT_LT(after.heap_bytes - before.heap_bytes, 500'000);
}

constexpr int side = 90;

/// Every kind of allocation: streams, arrays, a plan, staging, a temporary, an event and text.
void use_everything(device where, const std::vector<int>& values) {
  const stream s{where};
  const stream other{where};
  array<int, 2> a{s, {side, side}, pitched};
  array<float, 2> b{s, {side, side}};
  array<float, 2> result{s, {side, side}, pinned};
  copy(s, host_view(values.data(), {side, side}), a);
  copy(s, a.view().permute({1, 0}), a);
  other.wait(s.record());
  const copy_plan plan{where, a, b, {.scale = std::vector(side, 2.0), .channel_axis = 0}};
  plan(other, a, b);
  copy(other, b, result);
  const std::string text = to_string(other, result.view().select(0, 1).slice(0, 0, 2));
  const std::int64_t paused = std::exchange(until_failure, -1);
  EXPECT_EQ(text, "[  2. 182.]");
  until_failure = paused;
}

/// Fails each allocation in turn, and gives their number. `arm(n)` fails the one after the next
/// `n`, and says whether the one armed before was reached.
template <class Arm>
int fail_each_allocation(const stream& s, const Arm& arm) {
  std::vector<int> values(std::size_t{side} * side);
  std::iota(values.begin(), values.end(), 0);
  use_everything(s.device(), values);  // Caches and pools fill once.
  const usage before = settled_usage(s);
  // On a GPU, cached work remembers up to eight dead streams, of four objects each, before it
  // forgets them all. A round makes two streams.
  const int remembered = s.device().is_cpu() ? 0 : 2 * 8 * 4;
  for (int step = 0;; ++step) {
    arm(step);
    try {
      use_everything(s.device(), values);
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch)
    } catch (const memory_error&) {    // NOLINT(bugprone-empty-catch)
    }
    const bool failed = arm(-1);
    use_everything(s.device(), values);
    const usage after = settled_usage(s);
    EXPECT_LE(std::abs(after.objects - before.objects), remembered) << "step " << step;
    EXPECT_EQ(after.device_bytes, before.device_bytes) << "step " << step;
    // Less than the smallest array.
    EXPECT_LT(after.heap_bytes - before.heap_bytes, s.device().is_cpu() ? 30'000 : 10'000'000);
    if (!failed || testing::Test::HasFailure()) return step;
  }
}

TEST_P(memory_use, is_unchanged_after_any_host_allocation_fails) {
  if (s.device().kind() == device_kind::opencl) {
    GTEST_SKIP() << "an OpenCL driver's own C++ code would get the failures";
  }
  const auto arm = [](int step) { return std::exchange(until_failure, step) < 0; };
  EXPECT_GT(fail_each_allocation(s, arm), 20);
}

#ifdef RESTRIDE_HAS_CUDA
TEST(cuda_memory_use, is_unchanged_after_any_device_allocation_fails) {
  const device where = device::best();
  if (where.kind() != device_kind::cuda) GTEST_SKIP() << "needs a CUDA device";
  auto& state = cuda_state(where);
  const stream s{where};
  EXPECT_GE(fail_each_allocation(s, [&](int step) { return state.arrays.fail_after(step) < 0; }),
            4);
  EXPECT_GE(fail_each_allocation(s, [&](int step) { return state.tables.fail_after(step) < 0; }),
            1);
}

TEST(cuda_memory_use, an_array_whose_stream_is_gone_is_freed_without_spoiling_a_capture) {
  const stream s{device::best()};
  if (s.device().kind() != device_kind::cuda) GTEST_SKIP() << "needs a CUDA device";
  const std::int64_t before = settled_usage(s).device_bytes;
  cudaStream_t own = nullptr;
  ASSERT_EQ(cudaStreamCreateWithFlags(&own, cudaStreamNonBlocking), cudaSuccess);
  std::optional<any_array> first{{cuda::borrow_stream(own, s.device()), dtype::uint8, {1 << 20}}};
  std::optional<any_array> second{{cuda::borrow_stream(own, s.device()), dtype::uint8, {1 << 20}}};
  const std::int64_t with_both = settled_usage(s).device_bytes;

  ASSERT_EQ(cudaStreamBeginCapture(cuda::native_handle(s), cudaStreamCaptureModeGlobal),
            cudaSuccess);
  first.reset();
  cudaGraph_t graph = nullptr;
  ASSERT_EQ(cudaStreamEndCapture(cuda::native_handle(s), &graph), cudaSuccess);
  cudaGraphDestroy(graph);
  EXPECT_LT(settled_usage(s).device_bytes, with_both);
  second.reset();
  EXPECT_EQ(settled_usage(s).device_bytes, before);
  cudaStreamDestroy(own);
}
#endif

}  // namespace
}  // namespace restride::test
