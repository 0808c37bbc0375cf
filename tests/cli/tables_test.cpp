// What the command makes of tables as people save them, and of the tables that it writes.

#include <cmath>
#include <cstdint>
#include <cstring>
#include <random>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include <restride/copy.hpp>
#include <restride/dtype.hpp>

#include "cli/tool.hpp"
#include "support/files.hpp"

namespace restride::test {
namespace {

using words = std::vector<std::string>;

struct Tables : testing::Test {
  /// Converts a table to text. The outcome's `out` is that text.
  tool_outcome convert(const std::string& text, words options = {}) {
    options.insert(options.begin(),
                   {"convert", folder.write("in.csv", text), "/dev/stdout", "--format", "csv"});
    return run_tool(options);
  }
  scratch_folder folder;
};

testing::AssertionResult says(const tool_outcome& outcome, int status, const words& parts) {
  for (const std::string& part : parts) {
    if (outcome.status == status && outcome.err.find(part) != std::string::npos) continue;
    return testing::AssertionFailure()
           << "status " << outcome.status << ", '" << part << "': " << outcome.err;
  }
  return testing::AssertionSuccess();
}

TEST_F(Tables, LoseTheirHeaderAndRowNumbersAndSaySo) {
  for (const char* text : {",0,1\n0,1.5,10\n1,2.5,20\n", ",a,b\n0,1.5,10\n1,2.5,20\n",
                           "\t2023\t2024\n0\t1.5\t10\n1\t2.5\t20\n",
                           "\"\",\"a\",\"b\"\n\"1\",1.5,10\n\"2\",2.5,20\n"}) {
    const tool_outcome outcome = convert(text);
    EXPECT_EQ(outcome.out, "1.5,10.0\n2.5,20.0\n") << text;
    EXPECT_TRUE(says(outcome, 0, {"1 header line, at line 1", "column 0", "row numbers"})) << text;
  }
  EXPECT_EQ(convert(",0\n0,7\n1,8\n").out, "7.0\n8.0\n");
  EXPECT_EQ(convert(",0,1\n0,1.5,10\n1,2.5,20\n", {"--columns", "0,2"}).out,
            "0.0,10.0\n1.0,20.0\n");
  EXPECT_EQ(convert(",a\n0,1.5\n1,2.5\n", {"--skip-rows", "1"}).out, "0.0,1.5\n1.0,2.5\n");
}

TEST_F(Tables, KeepAFirstColumnThatIsData) {
  EXPECT_EQ(convert("n,a\n0,1.5\n1,2.5\n").out, "0.0,1.5\n1.0,2.5\n");
  EXPECT_EQ(convert(",a\n0,1.5\n2,2.5\n").out, "0.0,1.5\n2.0,2.5\n");
  EXPECT_EQ(convert("n,a\n,0.5\n1,1.5\n2,2.5\n").out, "nan,0.5\n1.0,1.5\n2.0,2.5\n");
}

TEST_F(Tables, WhoseFirstRowCountsTheColumnsAreAmbiguous) {
  for (const char* text : {"0,1\n1.5,10.0\n2.5,20.0\n", "0\n1.5\n2.5\n", "2023,2024\n1.5,2.0\n",
                           ",0,1\n3,1,10\n7,2,20\n"}) {
    EXPECT_TRUE(says(convert(text), 1, {"ambiguous", "--skip-rows 0", "--skip-rows 1"})) << text;
  }
  EXPECT_EQ(convert("0,1\n1.5,10.0\n", {"--skip-rows", "0"}).out, "0.0,1.0\n1.5,10.0\n");
  EXPECT_EQ(convert("0 1\n2 3\n").out, "0.0,1.0\n2.0,3.0\n");
  EXPECT_EQ(convert("a,b\n0,1\n2.5,3\n").out, "0.0,1.0\n2.5,3.0\n");
}

TEST_F(Tables, NeverTakeMissingValuesForATitle) {
  EXPECT_EQ(convert("v\nNone\n3\n5\n").out, "nan\n3.0\n5.0\n");
  for (const char* text : {"-,-\n1.5,2\n", "a,b\n?,\n1.5,2\n", "v\nmissing\n3\n"}) {
    EXPECT_TRUE(says(convert(text), 1, {"--skip-rows"})) << text;
  }
  EXPECT_EQ(convert("|a|b|\n|-|--|\n|1|2|\n").out, "1.0,2.0\n");
}

TEST_F(Tables, CountTheirEmptyRowsOrKeepThem) {
  for (const char* text : {"a,b\n1.5,10\n,\n3.5,30\n\n", "a\tb\n1.5\t10\n\t\n3.5\t30\n"}) {
    const tool_outcome outcome = convert(text);
    EXPECT_EQ(outcome.out, "1.5,10.0\n3.5,30.0\n");
    EXPECT_TRUE(says(outcome, 0, {"1 empty row, at line 3", "--keep-empty-rows"}));
    EXPECT_EQ(convert(text, {"--keep-empty-rows"}).out, "1.5,10.0\nnan,nan\n3.5,30.0\n");
  }
  EXPECT_EQ(convert("v\n\n1\n\n3\n\n", {"--keep-empty-rows"}).out, "nan\n1.0\nnan\n3.0\n");
  EXPECT_TRUE(says(convert("a,b\n1,2\n,\n", {"--keep-empty-rows", "--dtype", "int8"}), 1,
                   {"line 3", "NaN"}));
  for (const char* command : {"stats", "show"}) {
    EXPECT_TRUE(says(run_tool({command, folder.write("t", "1\n# note\n\n3\n")}), 0,
                     {"1 comment", "1 empty row"}));
  }
  EXPECT_EQ(convert("1.5,2\n3,4\n").err, "");
}

TEST_F(Tables, NeverHaveAnIntegerRoundedUnasked) {
  const std::string stamps = "1700000000000000001\n1700000000000000002\n";
  EXPECT_EQ(convert(stamps, {"--to", "int64"}).out, stamps);
  EXPECT_EQ(convert(stamps).out, stamps);
  EXPECT_EQ(convert("18446744073709551615\n").out, "18446744073709551615\n");
  EXPECT_EQ(convert(stamps, {"--to", "float64"}).out, "1.7e+18\n1.7e+18\n");
  const std::string mixed = "t,v\n1700000000000000001,1.5\n";
  EXPECT_TRUE(says(convert(mixed), 1, {"line 2", "would round", "--dtype float64"}));
  EXPECT_EQ(convert(mixed, {"--columns", "0"}).out, "1700000000000000001\n");
  EXPECT_EQ(convert("3.000000000000000000e+00\n", {"--dtype", "uint8"}).out, "3\n");
}

TEST_F(Tables, ThatAreWrittenReadBackExactly) {
  std::mt19937 random{1};
  for (const dtype type : {dtype::boolean, dtype::int8, dtype::uint16, dtype::int64, dtype::uint64,
                           dtype::float16, dtype::bfloat16, dtype::float32, dtype::float64}) {
    std::string bits(3000 * type.size(), '\0');
    for (char& byte : bits) byte = static_cast<char>(random() % (type == dtype::boolean ? 2 : 256));
    std::vector<double> values(3000);
    copy(stream{device::cpu()}, host_view(bits.data(), layout{type, {3000}}),
         host_view(values.data(), layout{dtype::float64, {3000}}));
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (std::isnan(values[i]))
        std::memset(&bits[i * type.size()], 0, type.size());  // Text has no payloads.
    }
    const std::string raw = folder.write("in.raw", bits);
    for (const auto& [name, delimiter, shape] : {std::tuple{"t.csv", ",", "-1,2"},
                                                 {"t.TSV", "tab", "1,-1"},
                                                 {"t.txt", "space", "-1,3"},
                                                 {"u.csv", ",", "-1"}}) {
      const std::string text = folder.path(name);
      ASSERT_EQ(run_tool({"convert", raw, text, "--shape", shape, "--dtype", type.name(),
                          "--memory", "9K"})
                    .status,
                0);
      const tool_outcome back = run_tool(
          {"convert", text, "/dev/stdout", "--dtype", type.name(), "--delimiter", delimiter});
      EXPECT_TRUE(back.out == bits) << type.name() << ' ' << name << ' ' << back.err;
    }
  }
}

TEST_F(Tables, MayReplaceThemselves) {
  const std::string table = folder.write("t.csv", "0,1.5\n1,2\n2,3\n");
  EXPECT_EQ(run_tool({"convert", table, table, "--permute", "1,0"}).status, 0);
  EXPECT_EQ(read_file(table), "0.0,1.0,2.0\n1.5,2.0,3.0\n");
  EXPECT_EQ(run_tool({"convert", table, table, "--permute", "1,0"}).status, 0);
  EXPECT_EQ(read_file(table), "0.0,1.5\n1.0,2.0\n2.0,3.0\n");
}

TEST_F(Tables, HoldOnlyWhatReadsBack) {
  const std::string raw = folder.write("in.raw", std::string(3 << 20, '\0'));
  for (const auto& [shape, type, cause] : {std::tuple{"2,2,-1", "uint8", "rank 1 or 2"},
                                           {"-1", "complex64", "complex64"},
                                           {"1,-1", "uint8", "limit"}}) {
    EXPECT_TRUE(
        says(run_tool({"convert", raw, folder.path("t.csv"), "--shape", shape, "--dtype", type}), 1,
             {cause}));
  }
  EXPECT_EQ(folder.names(), (words{"in.raw"}));
}

TEST_F(Tables, ThatCannotBeReadGiveTheCause) {
  EXPECT_TRUE(says(convert(std::string{"\xfd\x37zXZ\0\0", 7}), 1, {"compressed with xz"}));
  EXPECT_TRUE(says(convert(" (1.0e+00+2.0e+00j)\n (3.0e+00-4.0e+00j)\n"), 1, {"is complex"}));
  EXPECT_TRUE(says(run_tool({"show", "-"}), 1, {"standard input"}));
  for (const words& line :
       {words{"show", "a\033[2J\xc2\x9b.npy"}, {"show", "a", "--dtype", "\033[2J\xc2\x9b"}}) {
    const tool_outcome outcome = run_tool(line);
    EXPECT_EQ(outcome.err.find_first_of("\033\x9b"), std::string::npos);
    EXPECT_NE(outcome.err.find("\\x1b[2"), std::string::npos) << outcome.err;
  }
}

}  // namespace
}  // namespace restride::test
