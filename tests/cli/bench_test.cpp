// What the benchmark's word rests on: its slices, its tables and its reference.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include <restride/restride.hpp>

#include "cli/bench/copy_case.hpp"
#include "cli/bench/numbers.hpp"
#include "cli/bench/random_data.hpp"
#include "cli/bench/verify.hpp"
#include "cli/slices.hpp"
#include "support/refusal.hpp"

namespace restride::cli::bench {
namespace {

using indices = std::vector<std::int64_t>;

layout sliced(const dims& shape, const char* text) {
  return apply_slices(layout{dtype::uint8, shape}, parse_slices(text));
}

/// What `range(5)[text]` holds in Python.
indices picked(const char* text) {
  const layout elements = sliced({5}, text);
  indices found(elements.size());
  for (int i = 0; i < elements.size(); ++i) found[i] = elements.offset() + i * elements.stride(0);
  return found;
}

TEST(Slices, RangesAreClampedAsInPython) {
  EXPECT_EQ(picked(":"), (indices{0, 1, 2, 3, 4}));
  EXPECT_EQ(picked(" 1 : -1 ,"), (indices{1, 2, 3}));
  EXPECT_EQ(picked("-3:"), (indices{2, 3, 4}));
  EXPECT_EQ(picked("-9:9:+3"), (indices{0, 3}));
  EXPECT_EQ(picked("::-2"), (indices{4, 2, 0}));
  EXPECT_EQ(picked("9:-9:-3"), (indices{4, 1}));
  EXPECT_EQ(picked("3:0:-1"), (indices{3, 2, 1}));
  EXPECT_EQ(picked("3:99999999999999999999"), (indices{3, 4}));
  EXPECT_EQ(picked("::-99999999999999999999"), indices{4});
  for (const char* empty : {"3:1", "5:", ":-9", "1:3:-1", "-9::-1", ":-1:-1"}) {
    EXPECT_EQ(picked(empty), indices{}) << empty;
  }
  EXPECT_EQ(sliced({0}, "::-1").shape(), dims{0});
}

TEST(Slices, IndicesDropAxesAndAnEllipsisSkipsThem) {
  EXPECT_EQ(sliced({2, 3, 4, 5}, "1,...,-2,1:").shape(), (dims{3, 4}));
  EXPECT_EQ(sliced({2, 3, 4, 5}, "1,...,-2,1:").offset(), 60 + 10 + 1);
  EXPECT_EQ(sliced({2, 3}, "0,...,0").shape(), dims{});
  EXPECT_EQ(sliced({}, "...").shape(), dims{});
}

TEST(Slices, MistakesAreNamed) {
  EXPECT_REFUSED(sliced({2, 3}, "0,-4"), range_error, "index -4", "axis 1", "extent is 3");
  EXPECT_REFUSED(sliced({2, 3}, ":,:,:"), range_error, "3 axes", "(2, 3)");
  EXPECT_REFUSED(parse_slices("...,1,..."), argument_error, "more than one");
  EXPECT_REFUSED(parse_slices("1:2:3:4"), argument_error, "'1:2:3:4'");
  EXPECT_REFUSED(parse_slices("1.5:"), argument_error, "'1.5'");
  EXPECT_REFUSED(parse_slices("1,,2"), argument_error, "''");
}

copy_case read_row(const std::string& cells) {
  const std::string header = "name\tshape\tdtype\tslice\taxes\tto\taffine_axis\r\n\r\n";
  return read_copy_cases({header + "x\t" + cells + "\r\n", "the table"}).at(0);
}

TEST(Table, TheBuiltInOneIsTheFortyLayouts) {
  const auto jobs = read_copy_cases(table::built_in());
  ASSERT_EQ(jobs.size(), 40U);
  EXPECT_EQ(jobs[15].name, "rgba_to_chw_f16");
  EXPECT_EQ(jobs[15].destination.shape(), (dims{16, 3, 1080, 1920}));
  EXPECT_EQ(jobs[15].traffic_bytes(), 16 * 3 * 1080 * 1920 * (1 + 2));
}

TEST(Table, ABadRowIsRefusedWithItsLine) {
  EXPECT_REFUSED(read_row("4,x\tuint8\t-\t-\t-\t-"), argument_error, "line 3 of the table", "'x'");
  EXPECT_REFUSED(read_row("4\tuint8"), argument_error, "line 3", "3 tab-separated cells");
  EXPECT_REFUSED(read_row("4,4\tuint8\t-\t0,0\t-\t-"), argument_error, "line 3", "permute");
  EXPECT_REFUSED(read_row("4\tuint8\t4:\t-\t-\t-"), argument_error, "line 3", "nothing to time");
  EXPECT_REFUSED(read_row("4\tcomplex64\t-\t-\tfloat32\t-"), argument_error, "complex64");
  EXPECT_REFUSED(read_row("4611686018427387904\tuint8\t-\t-\t-\t-"), argument_error, "no device");
  EXPECT_REFUSED(read_copy_cases({"name\tshape\n", "t"}), argument_error, "no column 'dtype'");
}

copy_case read_stride_row(const std::string& cells) {
  const std::string header = "name\tshape\tdtype\tsource_strides\tto\tdestination_strides\n";
  return read_copy_cases({header + "x\t" + cells + "\n", "the table"}).at(0);
}

TEST(Table, StridesCountElementsAndTheDestinationSetsTheOrder) {
  const copy_case job = read_stride_row("2,3,4\tfloat32\t-20,0,2\tfloat16\t1,8,2");
  EXPECT_TRUE(job.is_cold);
  EXPECT_EQ(job.destination.shape(), (dims{3, 4, 2}));
  EXPECT_EQ(job.destination.strides(), (dims{16, 4, 2}));
  EXPECT_EQ(job.source.strides(), (dims{0, 8, -80}));
  EXPECT_EQ(job.source.offset(), 80);
  EXPECT_EQ(job.stored_bytes(), 80 + 3 * 8 + 4);
}

TEST(Table, ABadRowOfStridesIsRefusedWithItsLine) {
  EXPECT_REFUSED(read_stride_row("2,3\tuint8\t1,2\tuint8\t4,1"), argument_error, "line 2", "dense");
  EXPECT_REFUSED(read_stride_row("2,3\tuint8\t1\tuint8\t3,1"), argument_error, "line 2", "strides");
  EXPECT_REFUSED(read_stride_row("2\tint32\t4611686018427387904\tint32\t1"), argument_error,
                 "line 2", "no device");
}

std::vector<double> rounded_to(dtype type, std::vector<double> values) {
  std::vector<std::byte> bytes(values.size() * type.size());
  encode(type, values, bytes.data());
  decode(type, bytes.data(), values);
  return values;
}

TEST(Reference, RoundsToNearestEvenAndSaturates) {
  using values = std::vector<double>;
  EXPECT_EQ(rounded_to(dtype::uint8, {-1, 0.5, 1.5, 2.5, 255.5, 300}),
            (values{0, 0, 2, 2, 255, 255}));
  EXPECT_EQ(rounded_to(dtype::int32, {0x1p31, -0x1p32}), (values{0x1p31 - 1, -0x1p31}));
  EXPECT_EQ(rounded_to(dtype::float16, {65519, 0x1p-25, 0x3p-25, -2049, 2051}),
            (values{65504, 0, 0x1p-23, -2048, 2052}));
  EXPECT_EQ(rounded_to(dtype::bfloat16, {257, 259, -0x1p-133}), (values{256, 260, -0x1p-133}));

  std::uint16_t halves[3];
  encode(dtype::float16, values{1, -65520, -0.0}, reinterpret_cast<std::byte*>(halves));
  EXPECT_EQ(indices(halves, halves + 3), (indices{0x3c00, 0xfc00, 0x8000}));
}

/// A case that the library has run on the CPU.
struct finished_copy {
  copy_case job;
  std::vector<std::byte> stored = std::vector<std::byte>(job.stored_bytes());
  std::vector<std::byte> guarded = std::vector<std::byte>(guarded_bytes(job));

  explicit finished_copy(const std::string& cells) : job{read_row(cells)} {
    fill_random(job, stored.data());
    poison(job, guarded.data());
    copy(stream{device::cpu()}, host_view(stored.data(), job.source),
         host_view(&guarded[guard_bytes], job.destination), job.options);
  }

  [[nodiscard]] std::string fault() const {
    return find_fault(job, stored.data(), guarded.data()).value_or("none");
  }

  std::string fault_with_wrong_byte(std::int64_t offset) {
    guarded[guard_bytes + offset] ^= std::byte{1};
    auto found = fault();
    guarded[guard_bytes + offset] ^= std::byte{1};
    return found;
  }
};

TEST(Reference, AgreesWithTheLibraryOnEveryPairOfTypes) {
  const std::vector<std::string> types{"bool",     "int8",    "int16",   "int32",     "int64",
                                       "uint8",    "uint16",  "uint32",  "uint64",    "float16",
                                       "bfloat16", "float32", "float64", "complex64", "complex128"};
  for (const auto& from : types) {
    for (const auto& to : types) {
      if (from.starts_with("complex") && !to.starts_with("complex")) continue;
      for (const char* affine_axis : {"-", "1", "-1"}) {
        std::string cells = "9,21,15\t";
        cells.append(from).append("\t1:,::-1\t2,0,1\t").append(to).append("\t").append(affine_axis);
        EXPECT_EQ(finished_copy{cells}.fault(), "none") << cells;
      }
    }
  }
  EXPECT_EQ(finished_copy{"5,7\topaque12\t-\t1,0\t-\t-"}.fault(), "none");
  EXPECT_EQ(finished_copy{"5,7\tint16\t2,3\t-\tfloat32\t-"}.fault(), "none");
}

TEST(Reference, FindsOneWrongBitAnywhere) {
  finished_copy large{"1100,1000\tuint8\t-\t1,0\t-\t-"};
  EXPECT_EQ(large.fault(), "none");
  EXPECT_TRUE(large.fault_with_wrong_byte(0).starts_with("element (0, 0)"));
  EXPECT_TRUE(large.fault_with_wrong_byte(1'099'999).starts_with("element (999, 1099)"));
  EXPECT_TRUE(large.fault_with_wrong_byte(-1).starts_with("bytes before"));
  EXPECT_TRUE(large.fault_with_wrong_byte(1'100'000).starts_with("bytes after"));

  finished_copy cast{"40,3\tuint8\t-\t1,0\tfloat32\t0"};
  EXPECT_TRUE(cast.fault_with_wrong_byte(164).starts_with("element (1, 1)"));
}

TEST(Reference, ItsDataShowsAWrongLayoutEvenAfterACast) {
  for (const char* cells : {"8,8\tuint8\t-\t1,0\t-\t-", "8,8\tuint64\t-\t1,0\tuint8\t-",
                            "8,8\tfloat32\t-\t1,0\tbool\t-"}) {
    finished_copy transposed{cells};
    transposed.job.source = transposed.job.stored;
    EXPECT_NE(transposed.fault(), "none") << cells;
  }
}

}  // namespace
}  // namespace restride::cli::bench
