// The expected texts are what NumPy 2.4 prints for the same arrays.

#include <sys/mman.h>

#include <complex>
#include <limits>
#include <numeric>
#include <sstream>
#include <vector>

#include <restride/restride.hpp>

#include "support/devices.hpp"
#include "support/refusal.hpp"

namespace restride::test {
namespace {

RESTRIDE_SUITE_ON_EVERY_DEVICE(printing);

constexpr double nan = std::numeric_limits<double>::quiet_NaN();
constexpr double inf = std::numeric_limits<double>::infinity();

template <class T>
std::string text_as(dtype type, const std::vector<T>& values, const dims& shape = {-1}) {
  const stream s{device::cpu()};
  any_array converted{s, type, {values.size()}};
  copy(s, host_view(values.data(), {values.size()}), converted);
  return to_string(s, converted.view().reshape(shape));
}

array<int, 1> counting(const stream& s, int count) {
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), 0);
  array<int, 1> result{s, {count}};
  copy(s, host_view(values.data(), {count}), result);
  return result;
}

TEST_P(printing, an_empty_array_is_a_pair_of_brackets) {
  EXPECT_EQ(to_string(s, array<float, 2>{s, {0, 32}}), "[]");
}

TEST_P(printing, bytes_are_numbers_and_padding_is_not_shown) {
  const std::vector<std::int8_t> values{65, -128, 0, 10, 127, 7};
  array<std::int8_t, 2> a{s, {2, 3}, pitched};
  copy(s, host_view(values.data(), {2, 3}), a);
  std::ostringstream out;
  print(s, out, a);
  EXPECT_EQ(out.str(), "[[  65 -128    0]\n [  10  127    7]]\n");
}

TEST_P(printing, large_arrays_show_their_edges_and_short_axes_stay_whole) {
  const auto a = counting(s, 1400);
  EXPECT_EQ(to_string(s, a.view().reshape({2, 700}).flip(1)),
            "[[ 699  698  697 ...    2    1    0]\n [1399 1398 1397 ...  702  701  700]]");
  EXPECT_EQ(to_string(s, a.view().reshape({7, 2, 100}), {.edge_items = 1}),
            "[[[   0 ...   99]\n  [ 100 ...  199]]\n\n ...\n\n"
            " [[1200 ... 1299]\n  [1300 ... 1399]]]");
}

TEST(printed_text, only_what_is_shown_is_read) {
  constexpr std::size_t row = std::size_t{1} << 20;
  void* pages = mmap(nullptr, 10 * row, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(pages, MAP_FAILED);
  const auto* const rows = static_cast<const std::uint8_t*>(pages);
  ASSERT_EQ(mprotect(static_cast<char*>(pages) + row, 8 * row, PROT_NONE), 0);
  EXPECT_EQ(to_string(stream{device::cpu()}, host_view(rows, {10, row}), {.edge_items = 1}),
            "[[0 ... 0]\n ...\n [0 ... 0]]");
  munmap(pages, 10 * row);
}

TEST(printed_text, long_rows_wrap) {
  const stream s{device::cpu()};
  const auto numbers = counting(s, 16);
  EXPECT_EQ(to_string(s, numbers.view().reshape({2, 8}), {.line_width = 20}),
            "[[ 0  1  2  3  4\n   5  6  7]\n [ 8  9 10 11 12\n  13 14 15]]");
}

TEST(printed_text, floats_share_a_notation_and_have_their_fewest_digits) {
  EXPECT_EQ(text_as<double>(dtype::float32, {0.1, -2.25, 30}), "[ 0.1  -2.25 30.  ]");
  EXPECT_EQ(text_as<double>(dtype::float64, {1 / 3.0, 2}), "[0.33333333 2.        ]");
  EXPECT_EQ(text_as<double>(dtype::float64, {1.5e-5, 1e100}), "[1.5e-005 1.0e+100]");
  EXPECT_EQ(text_as<double>(dtype::float64, {nan, -inf, 1}), "[ nan -inf   1.]");
  EXPECT_EQ(text_as<double>(dtype::float16, {0.1, 3.14159}), "[0.1  3.14]");
  EXPECT_EQ(text_as<double>(dtype::float16, {65504}), "[6.55e+04]");
}

TEST(printed_text, other_types_and_scalars) {
  EXPECT_EQ(text_as<int>(dtype::boolean, {1, 0}), "[ True False]");
  EXPECT_EQ(text_as<std::uint64_t>(dtype::uint64, {~0ULL}), "[18446744073709551615]");
  EXPECT_EQ(text_as<std::complex<double>>(dtype::complex64, {{1, 2}, {-0.5, -1.25}}),
            "[ 1. +2.j   -0.5-1.25j]");
  EXPECT_EQ(text_as<int>(dtype::boolean, {1}, {}), "True");
  EXPECT_EQ(text_as<double>(dtype::float32, {2}, {}), "2.0");
  EXPECT_EQ(text_as<std::complex<double>>(dtype::complex128, {{1, -2.5}}, {}), "(1-2.5j)");
  const std::array<std::uint8_t, 2> pair{1, 0xab};
  EXPECT_EQ(to_string(stream{device::cpu()}, host_view(&pair, {1})), "[b'\\x01\\xAB']");
}

TEST(printed_text, bad_options_are_refused) {
  const stream s{device::cpu()};
  EXPECT_REFUSED(to_string(s, counting(s, 3), {.edge_items = 0}), argument_error, "edge_items (0)");
}

}  // namespace
}  // namespace restride::test
