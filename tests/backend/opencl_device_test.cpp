// Devices that offer less than the one at hand, and queues and buffers that a user made.

#include "backend/opencl_fixture.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <functional>
#include <numeric>

#include <restride/opencl/interop.hpp>
#include <restride/restride.hpp>

#include "backend/forced_plan.hpp"
#include "backend/prepare.hpp"
#include "plan/mapped/mapped_copy.hpp"
#include "support/random_case.hpp"
#include "support/refusal.hpp"

namespace restride::test {
namespace {

using namespace detail::opencl;

struct opencl_limits : opencl_test {
  void limit_to(const capabilities& offered) {
    lesser.emplace(gpu->handle(), gpu->where().index(), offered);
  }

  // The lesser device borrows the real one's queue, and so reaches the same buffers.
  testing::AssertionResult copies(dtype from, dtype to, const copy_options& options = {}) {
    const auto run = with_plan([&](const detail::copy_problem& problem, auto a, auto b) {
      return make_gpu_plan(problem, lesser->traits(), a, b);
    });
    const copy_case c{layout{from, {301, 259}}.permute({1, 0}), {to, {259, 301}}, options};
    return check_copy(s, c, [&](auto&, const auto& source, const auto& destination, auto&) {
      run(detail::access::make_stream(lesser->borrow_stream(opencl::native_handle(s))), source,
          destination, options);
    });
  }

  void prepare(dtype from, dtype to, const copy_options& options = {}) {
    detail::prepare(*lesser,
                    detail::placed_copy{detail::simplify({from, {8}}, {to, {8}}, options)});
  }

  std::optional<opencl_device> lesser;
};

TEST_F(opencl_limits, without_float64_wide_elements_still_move_and_integers_still_convert) {
  capabilities offered = gpu->offered();
  offered.traits.has_float64 = false;
  limit_to(offered);
  EXPECT_TRUE(copies(dtype::float64, dtype::float64));
  EXPECT_TRUE(copies(dtype::int64, dtype::bfloat16));
  EXPECT_TRUE(copies(dtype::uint8, dtype::float16, {.scale = {0.3}}));
  EXPECT_REFUSED(prepare(dtype::float64, dtype::float32), unsupported_error, "cl_khr_fp64",
                 "float64 to float32");
  EXPECT_REFUSED(prepare(dtype::int32, dtype::float32, {.scale = {0.3}}), unsupported_error,
                 "cl_khr_fp64", "scale");
}

TEST_F(opencl_limits, without_subnormals_only_arithmetic_on_them_is_refused) {
  capabilities offered = gpu->offered();
  offered.traits.has_float32_subnormals = false;
  limit_to(offered);
  EXPECT_TRUE(copies(dtype::uint8, dtype::float16));
  EXPECT_REFUSED(prepare(dtype::uint8, dtype::float16, {.scale = {0.3}}), unsupported_error,
                 "subnormal");
}

TEST_F(opencl_limits, little_local_memory_and_tiny_work_groups_still_copy) {
  capabilities offered = gpu->offered();
  offered.traits.max_block_threads = 32;
  offered.traits.shared_bytes = 2048;
  limit_to(offered);
  EXPECT_TRUE(copies(dtype::float32, dtype::float32));
  offered.traits.max_block_threads = 4;
  limit_to(offered);
  EXPECT_TRUE(copies(dtype::float32, dtype::float32));
}

TEST_F(opencl_limits, an_array_over_the_largest_buffer_is_refused_with_both_sizes) {
  const std::int64_t largest = gpu->info().max_allocation_bytes;
  EXPECT_REFUSED((any_array{s, dtype::uint8, {largest + 1}}), memory_error,
                 std::to_string(largest + 1), std::to_string(largest));
}

struct opencl_borrowing : opencl_test {
  void SetUp() override {
    opencl_test::SetUp();
    if (IsSkipped()) return;
    cl_device_id handle = gpu->handle();
    home.reset(cl().clCreateContext(nullptr, 1, &handle, nullptr, nullptr, nullptr));
    queue.reset(cl().clCreateCommandQueue(home.get(), handle, 0, nullptr));
    std::iota(numbers.begin(), numbers.end(), 0);
    buffer.reset(cl().clCreateBuffer(home.get(), CL_MEM_COPY_HOST_PTR, numbers.size() * sizeof(int),
                                     numbers.data(), nullptr));
  }

  static constexpr int rows = 300;
  static constexpr int columns = 211;
  std::vector<int> numbers = std::vector<int>(std::size_t{rows} * columns);
  owned<cl_context> home;
  owned<cl_command_queue> queue;
  owned<cl_mem> buffer;
};

TEST_F(opencl_borrowing, a_users_buffer_is_transposed_on_the_users_queue) {
  const stream borrowed = opencl::borrow_stream(queue.get());
  EXPECT_EQ(opencl::native_handle(borrowed), queue.get());
  const auto source = opencl::borrow_view<int>(borrowed, buffer.get(), {rows, columns});
  array<int, 2> turned{borrowed, {columns, rows}};
  copy(borrowed, source.permute({1, 0}), turned);

  const opencl::location last_row = opencl::location_of(turned.view().select(0, columns - 1));
  std::vector<int> read(rows);
  ASSERT_EQ(cl().clEnqueueReadBuffer(queue.get(), last_row.buffer, CL_TRUE, last_row.offset,
                                     rows * sizeof(int), read.data(), 0, nullptr, nullptr),
            CL_SUCCESS);
  for (int row = 0; row < rows; ++row) ASSERT_EQ(read[row], row * columns + columns - 1);
}

TEST_F(opencl_borrowing, a_stream_keeps_the_queue_that_its_user_released) {
  const stream borrowed = opencl::borrow_stream(queue.get());
  queue.reset();
  std::vector<int> read(numbers.size());
  copy(borrowed, opencl::borrow_view<int>(borrowed, buffer.get(), {numbers.size()}).flip(0),
       host_view(read.data(), {read.size()}));
  EXPECT_TRUE(std::equal(read.begin(), read.end(), numbers.rbegin()));
}

TEST_F(opencl_borrowing, keep_alive_holds_an_owner_until_the_work_has_finished) {
  const stream borrowed = opencl::borrow_stream(queue.get());
  void* const loader = dlopen("libOpenCL.so.1", RTLD_NOW);
  const auto make_gate =
      reinterpret_cast<decltype(&clCreateUserEvent)>(dlsym(loader, "clCreateUserEvent"));
  const auto open_gate =
      reinterpret_cast<decltype(&clSetUserEventStatus)>(dlsym(loader, "clSetUserEventStatus"));
  const owned<cl_event> gate{make_gate(home.get(), nullptr)};
  cl_event closed = gate.get();
  ASSERT_EQ(cl().clEnqueueBarrierWithWaitList(queue.get(), 1, &closed, nullptr), CL_SUCCESS);

  auto owner = std::make_shared<int>();
  const std::weak_ptr watcher{owner};
  keep_alive(borrowed, std::move(owner));
  release_finished();
  EXPECT_FALSE(watcher.expired());
  open_gate(closed, CL_COMPLETE);
  borrowed.synchronize();
  EXPECT_TRUE(watcher.expired());
}

TEST_F(opencl_borrowing, what_cannot_be_borrowed_is_refused_by_name) {
  const stream borrowed = opencl::borrow_stream(queue.get());
  EXPECT_REFUSED(opencl::borrow_stream(nullptr), argument_error, "null");
  EXPECT_REFUSED(opencl::borrow_view<int>(borrowed, buffer.get(), {rows + 1, columns}), range_error,
                 "253200");
  EXPECT_REFUSED(opencl::borrow_view<int>(s, buffer.get(), {1}), device_error, "another context");
  EXPECT_REFUSED(opencl::native_handle(stream{device::cpu()}), device_error, "cpu");
  EXPECT_REFUSED(borrowed.record().seconds_since(borrowed.record()), unsupported_error,
                 "CL_QUEUE_PROFILING_ENABLE");

  array<int, 1> ours{s, {8}};
  const auto theirs = opencl::borrow_view<int>(borrowed, buffer.get(), {8});
  EXPECT_REFUSED(copy(borrowed, theirs.flip(0), ours), device_error, "another OpenCL context");
}

TEST_F(opencl_borrowing, a_batch_with_a_foreign_buffer_in_a_later_launch_writes_nothing) {
  constexpr int count = 40;  // More buffers than one launch takes.
  const stream streams[] = {s, opencl::borrow_stream(queue.get())};
  std::vector<array<int, 1>> arrays[2];
  for (const int side : {0, 1}) {
    for (int i = 0; i < count; ++i) arrays[side].emplace_back(streams[side], fixed_dims<1>{count});
    std::ranges::sort(arrays[side], {},
                      [](const auto& a) { return opencl::location_of(a).buffer; });
  }
  // Launches go by the buffers' handles, so the highest of all is the foreign one.
  const auto highest = [&](int side) { return opencl::location_of(arrays[side].back()).buffer; };
  const int own = std::less{}(highest(0), highest(1)) ? 0 : 1;
  array<int, 1> ones{streams[own], {count}};
  fill(streams[own], ones, 1);
  std::vector<copy_pair> pairs{{ones, arrays[1 - own].back()}};
  for (int i = 0; i < count; ++i) {
    pairs.push_back({ones.view().slice(0, 0, i + 1), arrays[own][i].view().slice(0, 0, i + 1)});
  }
  EXPECT_REFUSED(copy_batch(streams[own], pairs), device_error, "context");
  for (const auto& result : arrays[own]) {
    int first = -1;
    copy(streams[own], result.view().slice(0, 0, 1), host_view(&first, {1}));
    EXPECT_EQ(first, 0);
  }
}

}  // namespace
}  // namespace restride::test
