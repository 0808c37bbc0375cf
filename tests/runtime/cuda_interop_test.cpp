// Borrowed streams and pointers, transfers that do not block, and graphs.

#include <cuda.h>
#include <dlfcn.h>

#include <numeric>
#include <thread>
#include <vector>

#include "support/copy_case.hpp"
#include "support/cuda_fixture.hpp"
#include "support/random_case.hpp"
#include "support/refusal.hpp"

namespace restride::test {
namespace {

using cuda_borrowing = cuda_test;
using cuda_transfers = cuda_test;
using cuda_graphs = cuda_test;

std::vector<int> counting(std::int64_t count, int first = 0) {
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

std::vector<int> download_ints(const stream& s, const any_const_view& elements) {
  std::vector<int> values(elements.size(), -1);
  copy(s, elements, host_view(values.data(), layout{dtype::int32, elements.shape()}));
  return values;
}

void upload(const stream& s, const std::vector<int>& values, const any_view& elements) {
  copy(s, host_view(values.data(), layout{dtype::int32, elements.shape()}), elements);
}

cudaStream_t new_stream() {
  cudaStream_t handle = nullptr;
  EXPECT_CUDA(cudaStreamCreateWithFlags(&handle, cudaStreamNonBlocking));
  return handle;
}

/// Records `work` as a graph, and destroys it at the end.
class graph {
 public:
  graph(const stream& s, const std::function<void()>& work) : queue_{cuda::native_handle(s)} {
    EXPECT_CUDA(cudaStreamBeginCapture(queue_, cudaStreamCaptureModeGlobal));
    EXPECT_NO_THROW(work());
    cudaGraph_t captured = nullptr;
    EXPECT_CUDA(cudaStreamEndCapture(queue_, &captured));
    EXPECT_CUDA(cudaGraphInstantiate(&runnable_, captured, 0));
    EXPECT_CUDA(cudaGraphDestroy(captured));
  }
  graph(const graph&) = delete;
  graph& operator=(const graph&) = delete;
  ~graph() { cudaGraphExecDestroy(runnable_); }

  void launch() const { EXPECT_CUDA(cudaGraphLaunch(runnable_, queue_)); }

 private:
  cudaStream_t queue_;
  cudaGraphExec_t runnable_ = nullptr;
};

TEST_F(cuda_borrowing, every_kind_of_stream_runs_copies) {
  cudaStream_t own = new_stream();
  for (cudaStream_t handle : {own, cudaStream_t{}, cudaStreamLegacy, cudaStreamPerThread}) {
    const stream borrowed = cuda::borrow_stream(handle, s.device());
    EXPECT_EQ(cuda::native_handle(borrowed), handle == nullptr ? cudaStreamLegacy : handle);
    EXPECT_TRUE(check_copy(borrowed, transposition(500, 700)));
  }
  EXPECT_CUDA(cudaStreamSynchronize(own));
  EXPECT_CUDA(cudaStreamDestroy(own));
}

TEST_F(cuda_borrowing, arrays_outlive_a_stream_that_its_owner_destroys) {
  cudaStream_t own = new_stream();
  std::optional<array<int, 1>> on_device;
  std::optional<array<int, 1>> on_host;
  {
    const stream borrowed = cuda::borrow_stream(own, s.device());
    on_device.emplace(borrowed, fixed_dims<1>{1000});
    on_host.emplace(borrowed, fixed_dims<1>{1000}, pinned);
    EXPECT_TRUE(on_device->stream() == borrowed);
    upload(borrowed, counting(1000), *on_device);
  }
  EXPECT_CUDA(cudaStreamDestroy(own));
  EXPECT_EQ(download_ints(stream{device::cpu()}, *on_device), counting(1000));
  copy(s, *on_device, *on_host);
  on_host.reset();
  on_device.reset();
  EXPECT_CUDA(cudaDeviceSynchronize());
}

TEST_F(cuda_borrowing, an_array_is_freed_after_the_work_of_a_stream_that_is_gone) {
  std::optional<array<int, 1>> source{std::in_place, s, fixed_dims<1>{100'000}};
  array<int, 1> result{s, {100'000}};
  upload(s, counting(100'000), *source);
  s.synchronize();
  cudaStream_t own = new_stream();
  gate closed{own};
  // More loans than an array remembers.
  for (int loan = 0; loan < 20; ++loan) copy(cuda::borrow_stream(own, s.device()), *source, result);
  EXPECT_CUDA(cudaStreamDestroy(own));
  source.reset();
  const event freed = s.record();
  const array<int, 1> zeroed_in_its_place{s, {100'000}};
  EXPECT_FALSE(freed.ready());
  EXPECT_TRUE(closed.open());
  EXPECT_EQ(download_ints(s, result), counting(100'000));
}

TEST_F(cuda_borrowing, device_pointers_are_views_and_host_pointers_are_refused_by_name) {
  void* block = nullptr;
  ASSERT_EQ(cudaMalloc(&block, 4096), cudaSuccess);
  int* const values = static_cast<int*>(block);
  upload(s, counting(1024), cuda::borrow_view(values, {1024}));
  const auto rows = cuda::borrow_view(static_cast<const int*>(values + 9), {2, 2}, {512, -4});
  EXPECT_EQ(rows.device(), s.device());
  EXPECT_EQ(download_ints(s, rows), (std::vector{9, 8, 137, 136}));
  EXPECT_EQ(cuda::borrow_view(static_cast<int*>(nullptr), {0, 3}).device(), s.device());

  std::vector<int> pageable(8);
  array<int, 1> locked{s, {8}, pinned};
  EXPECT_REFUSED(cuda::borrow_view(pageable.data(), {8}), device_error, "pageable host memory");
  EXPECT_REFUSED(cuda::borrow_view(locked.data(), {8}), device_error, "pinned host memory");
  EXPECT_REFUSED(cuda::borrow_view(values, {1LL << 38}), range_error, "1099511627776");
  EXPECT_REFUSED(copy(s, host_view(values, {8}), cuda::borrow_view(values + 8, {8})), device_error,
                 "host view of device memory");
  EXPECT_CUDA(cudaFree(block));
}

TEST_F(cuda_borrowing, a_thread_with_no_context_is_left_with_none) {
  const auto current = reinterpret_cast<decltype(&cuCtxGetCurrent)>(
      dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuCtxGetCurrent"));
  array<int, 1> a{s, {100}};
  s.synchronize();
  std::jthread{[&] {
    {
      const stream own = cuda::borrow_stream(cudaStreamPerThread, s.device());
      const auto borrowed = cuda::borrow_view(a.data(), {100});
      array<int, 1> on_host{own, {100}, pinned};
      upload(own, counting(100), borrowed);
      copy(own, borrowed.flip(0), on_host);
      EXPECT_EQ(download_ints(own, on_host.view().flip(0)), counting(100));
    }
    CUcontext context = nullptr;
    EXPECT_EQ(current(&context), CUDA_SUCCESS);
    EXPECT_EQ(context, nullptr);
  }}.join();
}

TEST_F(cuda_transfers, pinned_ones_of_any_layout_match_the_reference) {
  for (const case_size size : {small_cases, large_cases}) {
    EXPECT_TRUE(for_all(size.most == small_cases.most ? 300 : 60, [&](dice& roll) {
      copy_case c = random_case(roll, size);
      (roll.one_in(2) ? c.source_in : c.destination_in) = placement::pinned;
      return check_copy(s, c);
    }));
  }
}

TEST_F(cuda_transfers, pinned_boxes_of_long_rows_match_the_reference) {
  EXPECT_TRUE(for_all(120, [&](dice& roll) {
    const dims shape{roll.between(1, 3), roll.between(1, 5), roll.between(1, 40),
                     roll.pick({256, 300, 1024, 1025, 5000})};
    const auto box = [&] {
      dims outer = shape;
      for (auto& extent : outer) extent += roll.pick({0, 0, 3, 64});
      outer[0] = shape[0];
      layout placed{dtype::uint8, outer};
      for (int axis = 0; axis < 4; ++axis) {
        const std::int64_t begin = roll.between(0, outer[axis] - shape[axis]);
        placed = placed.slice(axis, begin, begin + shape[axis]);
      }
      return placed;
    };
    copy_case c{box(), box()};
    (roll.one_in(2) ? c.source_in : c.destination_in) = placement::pinned;
    return check_copy(s, c);
  }));
}

TEST_F(cuda_transfers, pinned_ones_and_pageable_uploads_do_not_wait_for_the_stream) {
  constexpr int side = 300;
  std::vector<int> registered = counting(side * side, 1'000'000);
  ASSERT_EQ(cudaHostRegister(registered.data(), registered.size() * 4, 0), cudaSuccess);
  array<int, 3> on_device{s, {2, side, side}, pitched};
  array<int, 3> result{s, {2, side, side}, pinned};
  const auto run = [&](std::vector<int> pageable) {
    upload(s, pageable, on_device.view().select(0, 0));
    std::ranges::fill(pageable, -1);
    copy(s, host_view(registered.data(), {side, side}).permute({1, 0}),
         on_device.view().select(0, 1).permute({1, 0}));
    copy(s, on_device.view().flip(2), result.view().flip(2));
    copy(s, on_device.view().permute({0, 2, 1}), result);
  };
  run(counting(side * side));
  s.synchronize();

  gate closed{cuda::native_handle(s)};
  run(counting(side * side, 7));
  registered[1] = -5;  // Pinned memory is read in the stream's order, not at the call.
  EXPECT_TRUE(closed.open());
  s.synchronize();
  const host_accessor value{result};
  EXPECT_EQ(value(0, 2, 1), 7 + side + 2);
  EXPECT_EQ(value(1, 1, 0), -5);
  EXPECT_CUDA(cudaHostUnregister(registered.data()));
}

TEST_F(cuda_transfers, many_pageable_uploads_in_flight_keep_their_own_bytes) {
  array<int, 2> rows{s, {50, 200'000}};
  for (int row = 0; row < 50; ++row) {
    upload(s, counting(200'000, row * 200'000), rows.view().select(0, row));
  }
  EXPECT_TRUE(download_ints(s, rows) == counting(rows.size()));
}

TEST_F(cuda_transfers, memory_that_is_pinned_only_in_part_is_staged) {
  std::vector<int> values = counting(100'000);
  array<int, 1> a{s, {100'000}};
  for (const int first : {0, 50'000}) {
    ASSERT_EQ(cudaHostRegister(&values[first], 200'000, 0), cudaSuccess);
    copy(s, host_view(values.data(), {100'000}).flip(0), a);
    EXPECT_TRUE(download_ints(s, a.view().flip(0)) == values);
    EXPECT_CUDA(cudaHostUnregister(&values[first]));
  }
}

TEST_F(cuda_graphs, a_plan_made_run_and_dropped_within_a_capture_is_replayed) {
  const auto through_graph = [](const stream& on, const any_const_view& from, const any_view& to,
                                const copy_options& options) {
    const graph recorded{on, [&] { copy_plan{on.device(), from, to, options}(on, from, to); }};
    // This would take the place of the tables, if the graph did not hold them.
    EXPECT_TRUE(check_copy(on, transposition(333, 444)));
    recorded.launch();
    recorded.launch();
    on.synchronize();
  };
  EXPECT_TRUE(for_all(40, [&](dice& roll) {
    copy_case c = random_case(roll, roll.one_in(2) ? large_cases : small_cases);
    if (roll.one_in(2)) (roll.one_in(2) ? c.source_in : c.destination_in) = placement::pinned;
    return check_copy(s, c, through_graph);
  }));
}

TEST_F(cuda_graphs, what_cannot_be_captured_is_refused_and_the_capture_survives) {
  array<int, 2> a{s, {40, 40}};
  array<int, 2> b{s, {40, 40}};
  std::vector<int> pageable = counting(1600);
  const auto on_host = host_view(pageable.data(), {40, 40});
  std::optional<array<int, 1>> dropped{std::in_place, s, fixed_dims<1>{10}};
  std::optional<array<int, 1>> dropped_pinned{std::in_place, s, fixed_dims<1>{10}, pinned};
  const stream other{s.device()};
  gate closed{cuda::native_handle(other)};
  const event unfinished = other.record();

  const graph recorded{
      s, [&] {
        EXPECT_REFUSED(s.wait(unfinished), unsupported_error, "wait:");
        closed.open();
        EXPECT_REFUSED(copy(s, on_host, a), unsupported_error, "pageable");
        EXPECT_REFUSED(copy(s, a, on_host), unsupported_error, "pageable");
        EXPECT_REFUSED(copy(s, a.view().permute({1, 0}), a), unsupported_error, "temporary");
        EXPECT_REFUSED((array<int, 1>{s, {10}}), unsupported_error, "captured");
        EXPECT_REFUSED(s.synchronize(), unsupported_error, "captured");
        EXPECT_REFUSED(s.record().synchronize(), unsupported_error, "capture");
        EXPECT_REFUSED(s.record().ready(), unsupported_error, "capture");
        EXPECT_REFUSED(to_string(s, a), unsupported_error, "print:");
        dropped.reset();
        dropped_pinned.reset();
        other.wait(s.record());
        copy(other, cuda::borrow_view(a.data(), {40, 40}).flip(0), b.view().flip(0));
        s.wait(other.record());
      }};
  copy(s, on_host, a);
  recorded.launch();
  EXPECT_EQ(download_ints(s, b), pageable);
}

TEST_F(cuda_test, host_and_device_views_of_managed_memory_overlap) {
  constexpr std::int64_t side = 1500;
  std::int32_t* memory = nullptr;
  ASSERT_EQ(cudaMallocManaged(reinterpret_cast<void**>(&memory), side * side * sizeof *memory),
            cudaSuccess);
  const any_view on_host = host_view(memory, {side, side});
  const any_view on_device = cuda::borrow_view(memory, {side, side});
  for (const auto& [from, to] : {std::pair{on_host, on_device}, {on_device, on_host}}) {
    std::iota(memory, memory + side * side, 0);
    copy(s, from.permute({1, 0}), to);
    s.synchronize();
    std::int64_t wrong = 0;
    for (std::int64_t i = 0; i < side * side; ++i)
      wrong += memory[i] != i % side * side + i / side ? 1 : 0;
    EXPECT_EQ(wrong, 0);
    EXPECT_THROW((copy_plan{s.device(), from, to}), overlap_error);
  }
  EXPECT_THROW(pad(s, on_host.slice(0, 1, side), on_device), overlap_error);
  EXPECT_CUDA(cudaFree(memory));
}

}  // namespace
}  // namespace restride::test
