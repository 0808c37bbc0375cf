// Element access on the host, and what is refused before any access.

#undef NDEBUG  // The bounds checks are under test.

#include <sys/mman.h>

#include <numeric>
#include <vector>

#include <restride/copy.hpp>
#include <restride/cuda/accessor.hpp>
#include <restride/restride.hpp>

#include "support/devices.hpp"
#include "support/fresh_process.hpp"
#include "support/refusal.hpp"

#if __has_include(<dlpack/dlpack.h>)
#include <restride/dlpack.hpp>
#endif

namespace restride::test {
namespace {

RESTRIDE_SUITE_ON_EVERY_DEVICE(accessors);

static_assert(std::is_trivially_copyable_v<host_accessor<float, 3>>);
static_assert(std::is_trivially_copyable_v<cuda::accessor<const float, 3>>);
static_assert(std::is_convertible_v<cuda::accessor<float, 3>, cuda::accessor<const float, 3>>);
static_assert(!std::is_constructible_v<cuda::accessor<float, 3>, cuda::accessor<const float, 3>>);
static_assert(!std::is_constructible_v<cuda::accessor<const int, 1>, host_accessor<int, 1>>);
static_assert(!std::is_constructible_v<host_accessor<int, 1>, const array<int, 1>&>);
static_assert(
    std::is_same_v<decltype(host_accessor{std::declval<const array<int, 1>&>()}(0)), const int&>);
static_assert(!std::is_invocable_v<host_accessor<int, 2>, int>);

std::vector<int> counting(int count) {
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

TEST(host_accessors, follow_slices_flips_and_permutations) {
  std::vector<int> values = counting(24);
  const auto whole = host_view(values.data(), {2, 3, 4});
  const host_accessor a{whole.flip(1).slice(2, 1, 4, 2).permute({2, 0, 1})};
  EXPECT_EQ((dims{a.extent(0), a.extent(1), a.extent(-1)}), (dims{2, 2, 3}));
  for (int x = 0; x < 2; ++x) {
    for (unsigned z = 0; z < 2; ++z) {
      for (std::size_t y = 0; y < 3; ++y) EXPECT_EQ(a(x, z, y), 12 * z + 4 * (2 - y) + 1 + 2 * x);
    }
  }
  host_accessor{whole.select(0, 1).select(0, 2).select(0, 3)}() = -1;
  EXPECT_EQ(values.back(), -1);
}

TEST(host_accessors, reach_beyond_4_gib) {
  constexpr std::size_t bytes = std::size_t{65536} * 65537 * 2;
  void* reserved = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (reserved == MAP_FAILED) GTEST_SKIP() << "needs 8 GiB of address space";
  auto* const values = static_cast<std::uint16_t*>(reserved);
  host_accessor{host_view(values, {65536, 65537})}(65535, 65536) = 99;
  EXPECT_EQ(values[bytes / 2 - 1], 99);
  munmap(reserved, bytes);
}

TEST(host_accessors, check_bounds_in_debug_builds) {
  RESTRIDE_DIE_IN_A_FRESH_PROCESS();
  short values[6] = {};
  const host_accessor a{host_view(values, {2, 3})};
  EXPECT_DEATH(a(0, 3), "index is out of range");
  EXPECT_DEATH(a(-1, 0), "index is out of range");
}

TEST(host_accessors, refuse_misaligned_elements) {
  std::vector<int> values(8);
  EXPECT_REFUSED(host_accessor{host_view(values.data(), {3}, {6})}, argument_error, "aligned to 4");
}

TEST_P(accessors, are_only_for_their_own_kind_of_device) {
  array<int, 2> a{s, {2, 3}};
  const std::string name = s.device().to_string();
  if (!s.device().is_cpu()) {
    EXPECT_REFUSED(host_accessor{a}, device_error, "host_accessor:", name);
  }
  if (s.device().kind() != device_kind::cuda) {
    EXPECT_REFUSED(cuda::accessor{a}, device_error, "accessor:", name);
    EXPECT_REFUSED(cuda::native_handle(s), device_error, "native_handle:");
    EXPECT_REFUSED(cuda::borrow_stream(nullptr, s.device()), device_error, "borrow_stream:");
  }
}

TEST(cuda_pointers, host_memory_is_never_taken_for_device_memory) {
  std::vector<int> values(8);
  EXPECT_REFUSED(cuda::borrow_view(values.data(), {8}), device_error, "borrow_view:");
}

#if __has_include(<dlpack/dlpack.h>)

TEST(dlpack, negative_strides_go_out_and_come_back) {
  std::vector<int> values = counting(6);
  dlpack_tensor exported = to_dlpack(host_view(values.data(), {2, 3}).flip(1));
  const DLTensor tensor = exported.get();
  EXPECT_EQ(tensor.data, &values[2]);
  EXPECT_EQ(tensor.device.device_type, kDLCPU);
  EXPECT_EQ((dims{tensor.dtype.code, tensor.dtype.bits, tensor.dtype.lanes}), (dims{0, 32, 1}));
  EXPECT_EQ((dims{tensor.ndim, tensor.strides[0], tensor.strides[1]}), (dims{2, 3, -1}));
  EXPECT_EQ(to_string(stream{device::cpu()}, from_dlpack(tensor)), "[[2 1 0]\n [5 4 3]]");
}

TEST(dlpack, null_strides_an_offset_and_lanes_are_understood) {
  std::vector<int> values = counting(7);
  std::int64_t extent = 3;
  const DLTensor tensor{values.data(), {kDLCPU, 0}, 1, {kDLInt, 32, 2}, &extent, nullptr, 4};
  EXPECT_EQ(to_string(stream{device::cpu()}, from_dlpack(tensor)), "[[1 2]\n [3 4]\n [5 6]]");
}

TEST(dlpack, what_the_other_side_cannot_describe_is_refused) {
  std::vector<int> values(8);
  const any_view whole = host_view(values.data(), {8});
  EXPECT_REFUSED(to_dlpack(host_view(values.data(), {3}, {6})), shape_error, "(6,)");
  EXPECT_REFUSED(to_dlpack(whole.reinterpret(dtype::opaque(4))), type_error, "opaque4");
  DLTensor tensor{values.data(), {kDLCPU, 0}, 0, {kDLFloat, 8, 1}, nullptr, nullptr, 0};
  EXPECT_REFUSED(from_dlpack(tensor), type_error, "8 bits");
  tensor.dtype.bits = 32;
  tensor.device.device_type = kDLMetal;
  EXPECT_REFUSED(from_dlpack(tensor), device_error, "device type 8");
}

#else

TEST(dlpack, conversions) {
  GTEST_SKIP() << "needs dlpack.h";
}

#endif

template <class Array>
concept gives_view = requires { std::declval<Array>().view(); };
template <class Array>
concept gives_host_accessor = requires { host_accessor(std::declval<Array>()); };
template <class Array>
concept gives_cuda_accessor = requires { restride::cuda::accessor(std::declval<Array>()); };

TEST(TemporaryArray, IsASourceButGivesNothingThatOutlivesIt) {
  using typed = array<float, 1>;
  static_assert(gives_view<typed&> && gives_view<const typed&> && gives_view<const any_array&>);
  static_assert(!gives_view<typed> && !gives_view<const typed> && !gives_view<any_array>);
  static_assert(gives_host_accessor<const typed&> && !gives_host_accessor<typed>);
  static_assert(gives_cuda_accessor<const typed&> && !gives_cuda_accessor<typed>);
  static_assert(!std::constructible_from<host_accessor<const float, 1>, typed>);
  const stream s{device::cpu()};
  float value = 1;
  copy(s, typed{s, {1}}, host_view(&value, {1}));
  EXPECT_EQ(value, 0);
}

}  // namespace
}  // namespace restride::test
