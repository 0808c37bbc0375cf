// Accessors and mdspans inside kernels.

#undef NDEBUG  // The bounds checks are under test.

#include <cuda_fp16.h>

#include <cstdlib>
#include <cstring>
#include <vector>

#include <restride/cuda/mdspan.hpp>

#include "support/cuda_fixture.hpp"
#include "support/fresh_process.hpp"
#include "support/refusal.hpp"
#include "support/test_data.hpp"

namespace restride::test {
namespace {

using cuda_accessors = cuda_test;

struct matrix {
  float entries[4][4];
};

template <class T, class Index>
__global__ void swap_outer_axes(cuda::accessor<const T, 3, Index> in,
                                cuda::accessor<T, 3, Index> out) {
  for (int x = threadIdx.x; x < in.extent(-1); x += blockDim.x) {
    out(blockIdx.x, blockIdx.y, x) = in(blockIdx.y, blockIdx.x, x);
  }
}

template <class Index>
__global__ void write_corner(cuda::accessor<std::uint8_t, 2, Index> a, int y, int x) {
  a(y, x) = 99;
}

template <class Mdspan>
__global__ void number_elements(Mdspan span) {
  span(blockIdx.x, threadIdx.x) = 10 * blockIdx.x + threadIdx.x;
}

template <class T, class Index = std::int64_t>
void expect_elements_swapped(const stream& s) {
  constexpr int depth = 3, height = 5, width = 41;
  constexpr std::size_t row = width * sizeof(T);
  const bytes given = random_bytes(depth * height * row, 1);
  array<T, 3> in{s, {depth, height, width}, pitched};
  array<T, 3> out{s, {height, depth, width}, pitched};
  copy(s, host_view(given.data(), layout{in.dtype(), in.shape()}), in);
  swap_outer_axes<T, Index><<<dim3(height, depth), 32, 0, cuda::native_handle(s)>>>(
      cuda::make_accessor<Index>(in), cuda::make_accessor<Index>(out.view().flip(0)));
  bytes result(given.size());
  copy(s, out, host_view(result.data(), layout{out.dtype(), out.shape()}));
  for (int z = 0; z < depth; ++z) {
    for (int y = 0; y < height; ++y) {
      EXPECT_EQ(std::memcmp(&result[((height - 1 - y) * depth + z) * row],
                            &given[(z * height + y) * row], row),
                0)
          << in.dtype();
    }
  }
}

TEST_F(cuda_accessors, elements_may_be_vectors_halves_and_structs) {
  expect_elements_swapped<int3>(s);
  expect_elements_swapped<double2>(s);
  expect_elements_swapped<__half>(s);
  expect_elements_swapped<matrix>(s);
}

TEST_F(cuda_accessors, reach_beyond_4_gib) {
  if (s.device().info().memory_bytes < 7'000'000'000) GTEST_SKIP() << "needs 7 GB of memory";
  array<std::uint8_t, 2> a{s, {70'000, 70'001}, pitched};
  write_corner<<<1, 1, 0, cuda::native_handle(s)>>>(cuda::accessor(a), 69'999, 70'000);
  EXPECT_EQ(to_string(s, a, {.edge_items = 1}), "[[ 0 ...  0]\n ...\n [ 0 ... 99]]");

  // A pitch that a copy engine cannot take.
  array<std::uint8_t, 2> ends{s, {2, 2000}, pinned};
  copy(s, a.view().slice(0, 0, 70'000, 69'999).slice(1, 68'001, 70'001), ends);
  s.synchronize();
  EXPECT_EQ(host_accessor{ends}(1, 1999), 99);
}

TEST_F(cuda_accessors, may_have_32_bit_indices) {
  expect_elements_swapped<int3, std::int32_t>(s);
  static_assert(std::same_as<decltype(cuda::make_accessor<std::int32_t>(
                                 std::declval<const array<int, 2>&>())),
                             cuda::accessor<const int, 2, std::int32_t>>);
}

TEST_F(cuda_accessors, with_32_bit_indices_reach_2_gib_either_way_and_refuse_more) {
  if (s.device().info().memory_bytes < 3'000'000'000) GTEST_SKIP() << "needs 3 GB of memory";
  array<std::uint8_t, 2> a{s, {32'769, 65'536}};
  const auto fitting = a.view().slice(0, 0, 32'768);
  const auto backwards = a.view().flip(0);
  for (const auto& elements : {fitting, backwards}) {
    write_corner<<<1, 1, 0, cuda::native_handle(s)>>>(cuda::make_accessor<std::int32_t>(elements),
                                                      static_cast<int>(elements.extent(0)) - 1,
                                                      elements.stride(0) > 0 ? 65'535 : 0);
  }
  EXPECT_EQ(to_string(s, fitting, {.edge_items = 1}), "[[99 ...  0]\n ...\n [ 0 ... 99]]");
  EXPECT_REFUSED(cuda::make_accessor<std::int32_t>(a), shape_error, "accessor:", "2147549183");
}

TEST(accessor_offsets, fit_32_bits_up_to_the_last_value) {
  constexpr std::int64_t half = std::int64_t{1} << 30;
  const auto check = [](const dims& shape, const dims& strides) {
    detail::require_32_bit_offsets(layout{dtype::of<std::int16_t>(), shape, strides, 8 * half});
  };
  EXPECT_NO_THROW(check({2, 2}, {half, half - 1}));
  EXPECT_NO_THROW(check({3, 2}, {-half, 2 * half - 1}));
  EXPECT_NO_THROW(check({0, 9}, {half, half}));
  EXPECT_REFUSED(check({2, 2}, {half, half}), shape_error, "offset of 2147483648");
  EXPECT_REFUSED(check({3, 2}, {-half, -1}), shape_error, "offset of -2147483649");
  EXPECT_REFUSED(check({2 * half}, {0}), shape_error, "extent of 2147483648");
  EXPECT_REFUSED(check({1}, {2 * half}), shape_error, "stride of 2147483648");
}

[[noreturn]] void write_out_of_range(const stream& s) {
  array<std::uint8_t, 2> a{s, {2, 3}, pitched};
  write_corner<<<1, 1, 0, cuda::native_handle(s)>>>(cuda::accessor(a), 0, 3);
  std::_Exit(cudaDeviceSynchronize() == cudaErrorAssert ? 3 : 0);
}

TEST_F(cuda_accessors, check_bounds_in_debug_builds) {
  // A fresh process, since a failed assertion ends the use of the device.
  RESTRIDE_DIE_IN_A_FRESH_PROCESS();
  EXPECT_EXIT(write_out_of_range(s), testing::ExitedWithCode(3), "index is out of range");
}

TEST_F(cuda_accessors, an_mdspan_goes_to_a_kernel_and_comes_back) {
  array<int, 2> a{s, {2, 3}, pitched};
  const auto span = cuda::to_mdspan(a.view().permute({1, 0}));
  number_elements<<<3, 2, 0, cuda::native_handle(s)>>>(span);
  EXPECT_EQ(to_string(s, a), "[[ 0 10 20]\n [ 1 11 21]]");
  EXPECT_EQ(to_string(s, cuda::from_mdspan(span)), "[[ 0  1]\n [10 11]\n [20 21]]");
}

TEST(host_mdspans, convert_both_ways_where_the_layout_allows) {
  namespace md = ::cuda::std;
  using dense = md::mdspan<int, md::dextents<int, 2>>;
  using strided = md::mdspan<const int, md::dextents<int, 2>, md::layout_stride>;
  using fixed = md::mdspan<int, md::extents<int, 3, 2>>;
  int values[] = {0, 1, 2, 3, 4, 5};
  const auto whole = from_mdspan(dense{values, 2, 3});
  EXPECT_EQ(to_string(stream{device::cpu()}, whole), "[[0 1 2]\n [3 4 5]]");
  EXPECT_EQ(to_mdspan<dense>(whole)(1, 0), 3);
  EXPECT_EQ(to_mdspan<strided>(whole.permute({1, 0}))(2, 1), 5);
  EXPECT_REFUSED(to_mdspan<dense>(whole.permute({1, 0})), shape_error, "layout_stride");
  EXPECT_REFUSED(to_mdspan<strided>(whole.flip(0)), shape_error, "forwards");
  EXPECT_REFUSED(to_mdspan<fixed>(whole), shape_error, "static extents");
  EXPECT_REFUSED(cuda::to_mdspan(whole), device_error, "to_mdspan:", "cpu");
}

}  // namespace
}  // namespace restride::test
