#include <csignal>
#include <cstdint>
#include <cstring>
#include <random>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include <restride/array_file.hpp>
#include <restride/error.hpp>

#include "support/files.hpp"
#include "support/refusal.hpp"

namespace restride::test {
namespace {

/// The byte offset of each element of a layout of rank 3.
std::vector<std::int64_t> offsets(const layout& part) {
  std::vector<std::int64_t> all;
  const dims& step = part.strides();
  for (std::int64_t i = 0; i < part.shape()[0]; ++i) {
    for (std::int64_t j = 0; j < part.shape()[1]; ++j) {
      for (std::int64_t k = 0; k < part.shape()[2]; ++k) {
        all.push_back(part.offset() + i * step[0] + j * step[1] + k * step[2]);
      }
    }
  }
  return all;
}

TEST(ArrayReader, ReadsAnyPartOfABigEndianFile) {
  // Each element is its own offset. The gaps are both narrower and wider than what is read through.
  std::string bytes = "###";
  for (std::uint32_t offset = 0; offset < 4 * 3 * 50 * 1500; offset += 4) {
    for (const int shift : {24, 16, 8, 0}) bytes += static_cast<char>(offset >> shift);
  }
  const array_reader file{
      scratch_folder{}.write("in", bytes),
      {.shape = {3, -1, 1500}, .dtype = dtype::uint32, .offset = 3, .big_endian = true}};
  std::mt19937 random{1};
  for (int trial = 0; trial < 60; ++trial) {
    layout part = file.layout();
    for (int axis = 0; axis < 3; ++axis) {
      const std::int64_t extent = part.extent(axis);
      const auto begin = static_cast<std::int64_t>(random() % extent);
      if (random() % 3 > 0) part = part.slice(axis, begin, extent, 1 + random() % 3);
      if (random() % 3 == 0) part = part.flip(axis);
    }
    part = part.permute(trial % 2 == 0 ? dims{2, 0, 1} : dims{0, 2, 1});
    std::vector<std::uint32_t> buffer(part.size(), 1);
    const any_const_view placed = file.read(part, std::as_writable_bytes(std::span{buffer}));
    const std::int64_t first = static_cast<const std::uint32_t*>(placed.data()) - buffer.data();
    std::vector<std::int64_t> values = offsets(placed.layout());
    for (auto& value : values) value = buffer.at(first + value / 4);
    ASSERT_TRUE(values == offsets(part)) << part.shape() << part.strides();
  }
}

TEST(ArrayReader, RefusesWhatDoesNotFitTheFile) {
  scratch_folder folder;
  const auto path = folder.write("in", "1 2 3\n");
  const array_reader file{path};
  std::byte buffer[24];
  EXPECT_REFUSED(file.read({dtype::float64, {4}}, buffer), range_error, "24", "32");
  EXPECT_REFUSED(file.read({dtype::int64, {3}}, buffer), type_error, "float64");
  EXPECT_REFUSED(file.read(file.layout(), {buffer, 23}), argument_error, "23 bytes");
  EXPECT_REFUSED((array_reader{path, {.member = "a"}}), argument_error, "archive");
  EXPECT_REFUSED((array_reader{path, {.big_endian = true}}), argument_error, "byte order");
}

TEST(ArrayWriter, TakesBlocksInAnyOrderAndCommitsOnlyAWholeArray) {
  scratch_folder folder;
  const auto path = folder.write("out", "old");
  array_writer file{path, dtype::uint8, {2, 3}};
  const auto block = [](const char* bytes, const dims& shape) {
    return host_view(bytes, layout{dtype::uint8, shape});
  };
  file.write({0, 1}, block("bcef", {2, 2}));
  EXPECT_REFUSED(file.commit(), argument_error, "6 elements", "4 were");
  EXPECT_THROW(file.write({1, 0}, block("ad", {2, 1})), range_error);
  file.write({0, 0}, block("ad", {2, 1}));
  EXPECT_EQ(read_file(path), "old");
  file.commit();
  EXPECT_EQ(read_file(path), "abcdef");
  EXPECT_EQ(folder.names(), std::vector<std::string>{"out"});
}

TEST(ArrayWriterDeathTest, AKillLeavesTheOldFile) {
  scratch_folder folder;
  const auto path = folder.write("out.npy", "old");
  const auto die_while_writing = [&] {
    const array_writer file{path, dtype::uint8, {1000}};
    std::raise(SIGKILL);
  };
  EXPECT_EXIT(die_while_writing(), testing::KilledBySignal(SIGKILL), "");
  EXPECT_EQ(read_file(path), "old");
}

TEST(ArrayReader, TakesARawShapeInAnySpelling) {
  const auto shape_read = [](const read_options& options) {
    return array_reader{scratch_folder{}.write("in", "12345678"), options}.layout().shape();
  };
  EXPECT_EQ(shape_read({.shape = {2, 4}, .dtype = dtype::int8}), (dims{2, 4}));
  EXPECT_EQ(shape_read({.shape = {-1}, .dtype = dtype::int8}), dims{8});
  EXPECT_EQ(shape_read({.shape = std::vector{4, 2}, .dtype = dtype::int8}), (dims{4, 2}));
  EXPECT_EQ(shape_read({.shape = dims{}, .dtype = dtype::int64}), dims{});
  EXPECT_EQ(shape_read({.shape = std::nullopt}), dims{1});
}

TEST(ArrayReader, StillReadsAfterAMove) {
  array_reader first{scratch_folder{}.write("in", "7\n")};
  // NOLINTBEGIN(bugprone-use-after-move,performance-move-const-arg,clang-analyzer-cplusplus.Move)
  const array_reader second = std::move(first);
  double value = 0;
  (void)first.read(second.layout(), std::as_writable_bytes(std::span{&value, 1}));
  // NOLINTEND(bugprone-use-after-move,performance-move-const-arg,clang-analyzer-cplusplus.Move)
  EXPECT_EQ(value, 7);
}

}  // namespace
}  // namespace restride::test
