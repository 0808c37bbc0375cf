#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include <restride/array_file.hpp>
#include <restride/error.hpp>

#include "support/files.hpp"
#include "support/refusal.hpp"

namespace restride::test {
namespace {

using namespace std::string_literals;

template <class T>
using table = std::pair<dims, std::vector<T>>;

template <class T = double>
table<T> read_text(const std::string& text, const text_options& options = {}) {
  const array_reader file{scratch_folder{}.write("TABLE.NPY", text),
                          {.dtype = dtype::of<T>(), .text = options}};
  std::vector<T> values(file.layout().size());
  (void)file.read(file.layout(), std::as_writable_bytes(std::span{values}));
  return {file.layout().shape(), values};
}

std::string utf16(const std::string& ascii, bool big_endian) {
  std::string text = big_endian ? "\xfe\xff" : "\xff\xfe";
  for (const char c : ascii) text += big_endian ? std::string{'\0', c} : std::string{c, '\0'};
  return text;
}

TEST(Text, IsReadAsSpreadsheetsAndPeopleWriteIt) {
  const table<double> expected{{2, 3}, {1.5, -2, 1234.5, 4, 0.005, 6}};
  for (
      const std::string& text : {
          "1.5,-2,1234.5\n4,0.005,6\n"s,
          "1.5, -2, 1234.5,\r\n+4, 5e-3, 6,"s,
          "\xef\xbb\xbf"
          "1,5;-2;1234,5\r\n4;0,005;6\r\n"s,
          "1,5;\u22122;1.234,5\r4;5,0E-3;6\r"s,
          "1.5;-2;1'234.5\n4;.005;6.\n\x1a"s,
          "1,5\t-2\t1\u00a0234,5\n4\t0,005\t6\n"s,
          "  1.5   -2 1234.5\n\n# a note, 7\n  4  5D-3    6\n"s,
          "```\n1.5,-2,1234.5\n4,0.005,6\n```\n"s,
          "1.5|-2|1234.5\n4|0.005|6\n"s,
          "\"1,5\",\"-2\",\"1234,5\"\n\"4\",\"0,005\",\"6\"\n"s,
          "1.5,-2,\"1,234.5\"\n4,0.005,6\n"s,
          "sep=;\nx;y;z\n1,5;-2;1234,5\n4;0,005;6\n"s,
          "Run 7; 2024,,\n,,\n\"x, \"\"m\"\"\",\xb5,z\nm,s,kg\n1.5,-2,1234.5\n,,\n4,0.005,6\n,,\n"s,
          ";Results;;;\n;x;y;z;\n;1,5;-2;1234,5;\n;4;0,005;6;\n"s,
          utf16("x\ty\tz\r\n1.5\t-2\t1234.5\r\n4\t0.005\t6\r\n", false),
          utf16("1.5,-2,1234.5\n4,0.005,6", true),
      }) {
    EXPECT_EQ(read_text(text), expected) << text;
  }
}

TEST(Text, MissingValuesAreNan) {
  const auto [shape, values] = read_text("a,b,c\n1,NA,\n#N/A,-inf,nan\n");
  ASSERT_EQ(shape, (dims{2, 3}));
  EXPECT_EQ(values[0], 1);
  EXPECT_EQ(values[4], -INFINITY);
  for (const int missing : {1, 2, 3, 5}) EXPECT_TRUE(std::isnan(values[missing])) << missing;
}

TEST(Text, WithTwoReadingsIsRefusedUntilAnOptionSettlesIt) {
  EXPECT_REFUSED(read_text("1,5\n2,25\n"), io_error, "ambiguous", "'1,5'", "`decimal` ,");
  EXPECT_EQ(read_text("1,5\n2,25\n", {.decimal = ','}), (table<double>{{2}, {1.5, 2.25}}));
  const table<double> two_columns{{2, 2}, {1, 5, 2, 25}};
  EXPECT_EQ(read_text("1,5\n2,25\n", {.delimiter = ','}), two_columns);
  EXPECT_EQ(read_text("x,y\n1,5\n2,25\n"), two_columns);

  EXPECT_REFUSED(read_text("7\t1,234\n"), io_error, "line 1", "'1,234' is ambiguous");
  EXPECT_REFUSED(read_text("7;1.234\n"), io_error, "'1.234' is ambiguous", "`decimal`");
  EXPECT_EQ(read_text("7;1.234\n", {.decimal = ','}).second, (std::vector<double>{7, 1234}));
  EXPECT_EQ(read_text("1.234;0.5\n").second, (std::vector<double>{1.234, 0.5}));

  EXPECT_REFUSED(read_text("1,2O,3\n4,5,6\n"), io_error, "line 1", "'1,2O,3'", "`skip_rows` 1");
  for (const std::string slip : {"1.5.", "about 1.5", "7 volts", "\uff11", "#REF!"}) {
    EXPECT_REFUSED(read_text(slip + "\n2.5\n"), io_error, "line 1", "`skip_rows` 1") << slip;
  }
  EXPECT_EQ(read_text("id,2023,2024\n4,5,6\n", {.skip_rows = 1}).first, (dims{1, 3}));
}

TEST(Text, NoRowOrCellIsDroppedSilently) {
  EXPECT_REFUSED(read_text("1,2,3\n4,5\n"), io_error, "line 2", "3 columns");
  EXPECT_REFUSED(read_text("1,2,3\n4,5,6,7\n"), io_error, "line 2", "3 columns");
  EXPECT_REFUSED(read_text("1,2,3\r\n\r\nTotal,5,6\r\n"), io_error, "line 3", "'Total'");
  EXPECT_REFUSED(read_text("1\n#DIV/0!\n"), io_error, "line 2", "#DIV/0!");
  EXPECT_REFUSED(read_text("1,5;2\n1.5;2\n"), io_error, "'1.5'", "decimal mark ','");
  EXPECT_REFUSED(read_text("1e999\n"), io_error, "'1e999'", "float64");
  EXPECT_REFUSED(read_text("just words\n"), io_error, "no rows of numbers");
  EXPECT_REFUSED(read_text("1,2\0"s), io_error, "`shape`");
  EXPECT_REFUSED(read_text(std::string(5 << 20, '1')), io_error, "line 1", "limit");
}

/// With -1 for NaN, so that tables compare.
table<double> read_sparse(const std::string& text, const text_options& options = {}) {
  table<double> read = read_text(text, options);
  for (double& value : read.second) value = std::isnan(value) ? -1 : value;
  return read;
}

TEST(Text, TabsAtTheEndsOfALineKeepItsNumberInItsColumn) {
  const table<double> expected{{3, 2}, {1, -1, -1, 2, 3, -1}};
  EXPECT_EQ(read_sparse("a\tb\n1\t\n\t2\n3\t\n"), expected);
  EXPECT_EQ(read_sparse("1\t\n\t2\n3\t\n"), expected);
  EXPECT_REFUSED(read_text("a\tb\n1\n\t2\n3\n"), io_error, "line 3");
  EXPECT_EQ(read_text("\t1\n\t2\n"), (table<double>{{2}, {1, 2}}));
  EXPECT_EQ(read_text("100 200\t\n300 400\t\n").first, (dims{2, 2}));
}

TEST(Text, ARowOfMissingValuesIsKept) {
  EXPECT_EQ(read_sparse("a\n1\n\"\"\n3"), (table<double>{{3}, {1, -1, 3}}));
  EXPECT_EQ(read_sparse("a,b\n\"\",\"\"\n3,4"), (table<double>{{2, 2}, {-1, -1, 3, 4}}));
  EXPECT_REFUSED(read_text("\"\"\n"), io_error, "no rows of numbers");
  const std::string named = "name,x,y\na,,\nb,1,2";
  EXPECT_REFUSED(read_text(named, {.columns = {1, 2}}), io_error, "line 2", "`skip_rows` 1 keeps");
  EXPECT_EQ(read_sparse(named, {.skip_rows = 1, .columns = {1, 2}}),
            (table<double>{{2, 2}, {-1, -1, 1, 2}}));
  EXPECT_EQ(read_text("Title,,\nname,x,y\nb,1,2", {.columns = {1, 2}}).first, (dims{1, 2}));
}

TEST(Text, DataThatStartsWithAHashIsNoComment) {
  for (const char* text :
       {"1;2\n#NV;3\n4;5", "1\n#NV\n4", "1 2\n#N/D 3\n4 5", "1;2\n####;3\n4;5", "1\n#2\n3"}) {
    EXPECT_REFUSED(read_text(text), io_error, "line 2", "'#");
  }
  const std::string labelled = "id,x,y\n#1,2,3\n4,5,6";
  EXPECT_REFUSED(read_text(labelled), io_error, "line 2", "'#1'");
  EXPECT_EQ(read_text(labelled, {.columns = {1, 2}}), (table<double>{{2, 2}, {2, 3, 5, 6}}));
  EXPECT_EQ(read_text("id,x\n#a,2\n#b,3", {.columns = {1}}), (table<double>{{2}, {2, 3}}));
  EXPECT_EQ(read_text("####\n#x,y\n1.5,2\n# 7,8\n#run 2\n3,4\n#END").first, (dims{2, 2}));
}

TEST(Text, ColumnsOfWordsAreLeftOutByChoice) {
  const std::string text = "day,x,y\n2024-01-02,1.5,2\n2024-01-03,3,4\n";
  EXPECT_REFUSED(read_text(text), io_error, "line 2", "'2024-01-02'", "`columns`");
  EXPECT_EQ(read_text(text, {.columns = {2, 1}}), (table<double>{{2, 2}, {2, 1.5, 4, 3}}));
  EXPECT_REFUSED(read_text(text, {.columns = {3}}), io_error, "no column 3");
}

TEST(Text, IntegersKeepEveryBit) {
  EXPECT_EQ(read_text<std::int64_t>("9007199254740993\n-7.00\n").second,
            (std::vector<std::int64_t>{9007199254740993, -7}));
  EXPECT_REFUSED(read_text<std::int8_t>("-128\n128\n"), io_error, "line 2", "int8");
  EXPECT_REFUSED(read_text<std::uint8_t>("1.5\n"), io_error, "'1.5'", "uint8");
}

TEST(Text, WholeNumbersAreIntegersHoweverTheyAreWritten) {
  EXPECT_EQ(read_text<std::uint8_t>("3.000000000000000000e+00\n2.55E2\n-0.0\n120e-1\n").second,
            (std::vector<std::uint8_t>{3, 255, 0, 12}));
  EXPECT_EQ(read_text<std::int64_t>("-9.007199254740993e15\n").second[0], -9007199254740993);
  for (const std::string cell :
       {"3.000000000000000001e+00", "2.56e2", "1e-1", "1e999999999", "nan"}) {
    EXPECT_REFUSED(read_text<std::uint8_t>(cell), io_error, "uint8") << cell;
  }
}

TEST(Text, InUtf16MayHaveAnyCharacterAtTheEndOfAPiece) {
  for (const int shift : {0, 1}) {
    std::string text = utf16("#" + std::string(shift, ' '), false);
    for (int i = 0; i < 20'000; ++i) text += "\x3d\xd8\x01\xde";
    EXPECT_EQ(read_text(text + utf16("\n7\n", false).substr(2)), (table<double>{{1}, {7}}));
  }
  EXPECT_EQ(read_text("\xff\xfe\0\0"s + "7\0\0\0"s).second[0], 7);
  EXPECT_REFUSED(read_text(utf16("7\n8", false) + "9"), io_error, "is not");
}

TEST(Text, ALongTablePassesThroughATemporaryFile) {
  constexpr int rows = 7000;
  constexpr int columns = 20;
  std::string text;
  std::vector<double> expected;
  for (int i = 0; i < rows * columns; ++i) {
    text += std::to_string(i) + (i % columns == columns - 1 ? "\r\n" : ",");
    expected.push_back(i);
  }
  EXPECT_TRUE(read_text(text) == (table<double>{{rows, columns}, expected}));
}

TEST(Text, NistsFilesHoldTheNumbersOfTheirNpyTwins) {
  SKIP_WITHOUT_SAMPLE_FILES();
  for (const std::string name :
       {"Lew", "Lottery", "Mavro", "Michelso", "NumAcc1", "NumAcc4", "PiDigits"}) {
    const auto values = read_text(read_file(sample_file("nist/" + name + ".txt"))).second;
    EXPECT_TRUE(std::string(reinterpret_cast<const char*>(values.data()), 8 * values.size()) ==
                read_file(sample_file("nist/" + name + ".npy")).substr(128))
        << name;
  }
}

}  // namespace
}  // namespace restride::test
