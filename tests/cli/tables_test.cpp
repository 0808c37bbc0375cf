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
  EXPECT_EQ(convert(",0\n0,7\n1,8\n").out, "7\n8\n");
  EXPECT_EQ(convert(",0,1\n0,1.5,10\n1,2.5,20\n", {"--columns", "0,2"}).out, "0,10\n1,20\n");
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
  EXPECT_EQ(convert("0 1\n2 3\n").out, "0,1\n2,3\n");
  EXPECT_EQ(convert("a,b\n0,1\n2.5,3\n").out, "0.0,1.0\n2.5,3.0\n");
}

TEST_F(Tables, NeverTakeMissingValuesForATitle) {
  EXPECT_EQ(convert("v\nNone\n3\n5\n").out, "nan\n3.0\n5.0\n");
  for (const char* text : {"-,-\n1.5,2\n", "a,b\n?,\n1.5,2\n", "v\nmissing\n3\n"}) {
    EXPECT_TRUE(says(convert(text), 1, {"--skip-rows"})) << text;
  }
  EXPECT_EQ(convert("|a|b|\n|-|--|\n|1|2|\n").out, "1,2\n");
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

TEST_F(Tables, AreNotReplacedIfAnythingWasLeftOut) {
  for (const auto& [text, options] : {std::pair{"# run 7\nZeit;Spannung\n0,5;1,25\n", words{}},
                                      {"0.5,1.25\n# end\n", {}},
                                      {",0\n0,7.5\n1,8.5\n", {}},
                                      {"a,b\n0.5,1.25\n", {"--skip-rows", "1"}},
                                      {"0.5,left\n1.5,right\n", {"--columns", "0"}},
                                      {"head1234",
                                       {"--offset", "4", "--shape", "-1", "--dtype", "uint8",
                                        "--format", "raw", "--to", "uint8"}}}) {
    const std::string table = folder.write("t.csv", text);
    words line{"convert", table, table, "--scale", "2"};
    line.insert(line.end(), options.begin(), options.end());
    EXPECT_TRUE(says(run_tool(line), 1, {"would lose", "another file"})) << text;
    EXPECT_EQ(read_file(table), text);
  }
}

TEST_F(Tables, WhoseHeaderAndRowsDisagreeAreAmbiguous) {
  for (const char* text : {"x,y\n1,2\n3\n", "x,y\n3\n4\n1,200\n"})
    EXPECT_TRUE(says(convert(text), 1, {"ambiguous", "--delimiter", "--decimal"})) << text;
  EXPECT_EQ(convert("U, in V\n1,2\n3\n", {"--decimal", ","}).out, "1.2\n3.0\n");
  EXPECT_EQ(convert("U, in V\n1.5\n3\n").out, "1.5\n3.0\n");

  for (const char* text :
       {"\"a\" \"b\"\n\"1\" 0.5 7\n\"2\" 1.5 8\n", "a,b\n1,0.5,7\n2,1.5,8\n",
        "\"a\"\t\"b\"\n\"4\"\t0.5\t7\n\"9\"\t1.5\t8\n", "     a  b\n0  0.5  7\n1  1.5  8\n"}) {
    EXPECT_TRUE(says(convert(text), 1, {"one name short", "--columns 1,2 ", "--skip-rows 1"}))
        << text;
    EXPECT_EQ(convert(text, {"--columns", "1,2"}).out, "0.5,7.0\n1.5,8.0\n") << text;
  }
}

TEST_F(Tables, KeepACountingColumnThatAnyHeaderNames) {
  EXPECT_EQ(convert("trial,volts\n,V\n1,0.5\n2,0.75\n").out, "1.0,0.5\n2.0,0.75\n");
  EXPECT_EQ(convert("Run\n,volts\n,V\n1,0.5\n2,0.75\n").out, "0.5\n0.75\n");
}

TEST_F(Tables, OfIntegersStayIntegers) {
  EXPECT_EQ(convert("id,n\n1001,10000000000000000\n").out, "1001,10000000000000000\n");
  EXPECT_EQ(convert("id,n\n1001,-5\n").out, "1001,-5\n");
  EXPECT_EQ(convert("id,n\n1001,\n").out, "1001.0,nan\n");
}

TEST_F(Tables, NeverTurnAMissingValueIntoAnInteger) {
  for (const char* text : {"a,b\n1,\n", "a,b\n1,NA\n", "a,b\n1,nan\n"}) {
    for (const char* type : {"int32", "bool"})
      EXPECT_TRUE(says(convert(text, {"--to", type}), 1, {"line 2", "column 1", "no NaN"})) << text;
  }
  EXPECT_TRUE(
      says(convert("1\n\n2\n", {"--to", "uint8", "--keep-empty-rows"}), 1, {"line 2", "no NaN"}));
  EXPECT_EQ(convert("a,b\n1,\n", {"--to", "int32", "--columns", "0"}).out, "1\n");
}

TEST_F(Tables, TakeOtherWordsForMissingValues) {
  const std::string text = "year,mean\n1989,***\n1990,.5\n1991,***\n1992,-999\n";
  EXPECT_TRUE(says(convert("year,mean\n1990,.5\n1991,***\n"), 1, {"'***'", "--missing"}));
  EXPECT_EQ(convert(text, {"--missing", "***", "--missing", "-999"}).out,
            "1989.0,nan\n1990.0,0.5\n1991.0,nan\n1992.0,nan\n");
  EXPECT_EQ(convert("1 ***\n2 .5\n", {"--missing", "***"}).out, "1.0,nan\n2.0,0.5\n");
}

TEST_F(Tables, MayBeRawDataBetweenAHeaderAndATrailer) {
  const std::string file = "head\1\2\3\4\5\6title";
  const tool_outcome outcome =
      convert(file, {"--offset", "4", "--shape", "3,2", "--dtype", "uint8"});
  EXPECT_EQ(outcome.out, "1,2\n3,4\n5,6\n");
  EXPECT_TRUE(says(outcome, 0, {"5 bytes after the array"}));
  EXPECT_TRUE(says(convert(file, {"--shape", "3,2", "--dtype", "uint8"}), 1, {"needs 6"}));
  EXPECT_TRUE(says(convert(file, {"--offset", "4", "--shape", "6,2", "--dtype", "uint8"}), 1,
                   {"needs 12"}));
}

TEST_F(Tables, MayBeFloat8AsNumPySavesIt) {
  const std::string header = "{'descr': '<f1', 'fortran_order': False, 'shape': (3,), }\n";
  const std::string file = std::string{"\x93NUMPY\1"} + '\0' + static_cast<char>(header.size()) +
                           '\0' + header + "\x3c\x40\xc2";
  EXPECT_EQ(convert(file, {"--dtype", "float8_e5m2"}).out, "1.0\n2.0\n-3.0\n");
}

TEST_F(Tables, OfOtherFormatsSayWhatToDo) {
  for (const auto& [offset, signature, format, advice] :
       {std::tuple{0, "\x89HDF\r\n\x1a\n", "HDF5", "h5py"},
        {0, "II*", "TIFF", "tifffile"},
        {8, "WAVEfmt ", "WAV", "--offset"},
        {344, "n+1", "NIfTI", "nibabel"}}) {
    const std::string file = std::string(offset, '\0') + signature + std::string(40, '\0');
    EXPECT_TRUE(says(convert(file), 1, {format, advice}));
  }
  EXPECT_EQ(convert("PERIODS,WAVES\n0.5,1.5\n").out, "0.5,1.5\n");
}

TEST_F(Tables, OfIntegersAreScaledOnlyIntoANamedType) {
  const words bytes{"--dtype", "uint8", "--bias", "-104"};
  EXPECT_TRUE(says(convert("100\n", bytes), 1, {"saturate", "--to float32"}));
  EXPECT_EQ(convert("100\n", {"--dtype", "uint8", "--bias", "-104", "--to", "int8"}).out, "-4\n");
}

}  // namespace
}  // namespace restride::test
