// The command as a user meets it: arguments in; files, text and an exit status out.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <restride/device.hpp>
#include <restride/version.hpp>

#include "cli/bench/numbers.hpp"
#include "cli/tool.hpp"
#include "support/devices.hpp"
#include "support/files.hpp"

namespace restride::test {
namespace {

using namespace std::string_literals;
using nlohmann::json;
using words = std::vector<std::string>;

constexpr const char* table_header = "name\tshape\tdtype\tslice\taxes\tto\taffine_axis\n";

/// Success must be silent on standard error, and failure on standard output.
testing::AssertionResult ends_with(const tool_outcome& outcome, int status, const words& message) {
  const std::string& text = status == 0 ? outcome.out : outcome.err;
  const std::string& other = status == 0 ? outcome.err : outcome.out;
  const auto is_in_text = [&](const auto& word) { return text.find(word) != std::string::npos; };
  if (outcome.status == status && other.empty() && std::ranges::all_of(message, is_in_text)) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure()
         << "status " << outcome.status << "\nout: " << outcome.out << "\nerr: " << outcome.err;
}

tool_outcome convert(const std::string& in, const std::string& out, words flags,
                     device where = device::cpu()) {
  flags.insert(flags.begin(), {"convert", in, out, "--device", where.to_string()});
  return run_tool(flags);
}

std::string converted(const std::string& in, const words& flags, device where = device::cpu(),
                      const std::string& name = "out.raw") {
  const scratch_folder folder;
  EXPECT_TRUE(ends_with(convert(in, folder.path(name), flags, where), 0, {}));
  return read_file(folder.path(name));
}

TEST(Command, ConvertsByAPattern) {
  scratch_folder folder;
  const std::string in = folder.write("in.raw", "abcdefgh");
  words flags{"--shape", "2,4", "--dtype", "uint8", "--lengths", "c=2", "--rearrange"};
  flags.emplace_back("a (b c) -> c (a b)");
  EXPECT_EQ(converted(in, flags), "acegbdfh");
  flags.back() = "a (b c) -> c (a d)";
  EXPECT_TRUE(ends_with(convert(in, folder.path("out.raw"), flags), 1, {"^"}));
}

TEST(Command, PrintsItsVersionAndHelpWithExamples) {
  EXPECT_EQ(run_tool({"--version"}).out, "restride " + std::string{version()} + "\n");
  EXPECT_TRUE(ends_with(run_tool({"--help"}), 0, {"Examples:", "convert", "bench", "devices"}));
  for (const auto& command : {"devices"s, "convert"s, "bench"s}) {
    EXPECT_TRUE(ends_with(run_tool({command, "--help"}), 0, {"Examples:", "--device"}));
  }
}

TEST(Command, BadUsageExitsWith2AndNamesTheArgument) {
  EXPECT_TRUE(ends_with(run_tool({}), 2, {"command", "--help"}));
  EXPECT_TRUE(ends_with(run_tool({"transmute"}), 2, {"transmute"}));
  EXPECT_TRUE(ends_with(run_tool({"convert", "in"}), 2, {"OUT"}));
  for (const words& flags : std::vector<words>{{"--colour", "red"},
                                               {"--permute", "1,x"},
                                               {"--slice", "::0"},
                                               {"--scale", "1/255"},
                                               {"--to", "float33"},
                                               {"--rounding", "up"},
                                               {"--shape", "2,2"},
                                               {"--offset", "4"}}) {
    EXPECT_TRUE(ends_with(convert("in", "out", flags), 2, {flags[0]}));
  }
}

TEST(Devices, ListsEveryDevicePresent) {
  const auto listed = json::parse(run_tool({"devices", "--json"}).out);
  EXPECT_EQ(listed.at("auto"), device::best().to_string());
  words names;
  for (const device where : device::all()) {
    EXPECT_EQ(listed.at("devices").at(names.size()).at("device"), where.to_string());
    names.push_back(where.to_string());
  }
  EXPECT_TRUE(ends_with(run_tool({"devices"}), 0, names));
}

TEST(Devices, SaysWhyThereIsNoCuda) {
  const words hidden{"CUDA_VISIBLE_DEVICES="};
  const std::string reason =
      json::parse(run_tool({"devices", "--json"}, hidden).out).at("absent").at("cuda");
  EXPECT_FALSE(reason.empty());
  EXPECT_TRUE(ends_with(run_tool({"devices"}, hidden), 0, {"cuda", reason}));
}

TEST(Devices, AnAbsentOneIsAFailureThatListsThosePresent) {
  EXPECT_TRUE(ends_with(run_tool({"devices", "--device", "cuda:99"}), 1, {"cuda:99", "cpu"}));
  EXPECT_TRUE(ends_with(run_tool({"devices", "--device", "bogus"}), 2, {"bogus", "cpu"}));
  EXPECT_TRUE(ends_with(run_tool({"show", "in.npy", "--device", "cuda:x"}), 2, {"cuda:x"}));
}

TEST(Devices, WithNoOpenClPlatformTheRestWorksAndAskingSaysWhatIsMissing) {
  const scratch_folder no_drivers;
  const words settings{"OCL_ICD_VENDORS=" + no_drivers.path(""), "OCL_ICD_FILENAMES="};
  const auto listed = run_tool({"devices"}, settings);
  EXPECT_TRUE(ends_with(listed, 0, {"cpu"}));
  EXPECT_EQ(listed.out.find("opencl:"), std::string::npos) << listed.out;
  EXPECT_TRUE(ends_with(run_tool({"devices", "--device", "opencl:0"}, settings), 1,
                        {"opencl:0", "OpenCL", "cpu"}));
}

struct Convert : testing::Test {
  scratch_folder folder;
  std::string input =
      folder.write("in.npy", npy_bytes("{'descr': '|u1', 'fortran_order': False, 'shape': (4, 2)}",
                                       packed<std::uint8_t>({0, 1, 2, 3, 4, 5, 6, 7})));
};

TEST_F(Convert, SlicesPermutesScalesAndCastsWithValuesThatStartWithAMinus) {
  EXPECT_EQ(converted(input, {"--slice", "-3:,::-1", "--permute", "-1,0", "--scale", "-1,10",
                              "--bias", "-2,0.5", "--channel-axis", "-2", "--to", "float32"}),
            packed<float>({-5, -7, -9, 20.5, 40.5, 60.5}));
}

TEST_F(Convert, RoundsAsAsked) {
  EXPECT_EQ(converted(input, {"--scale", "0.5", "--to", "uint8"}),
            packed<std::uint8_t>({0, 0, 1, 2, 2, 2, 3, 4}));
  EXPECT_EQ(converted(input, {"--scale", "0.5", "--to", "uint8", "--rounding", "zero"}),
            packed<std::uint8_t>({0, 0, 1, 1, 2, 2, 3, 3}));
}

TEST_F(Convert, ReadsRawDataAndWritesNpyByItsEnding) {
  const auto raw = folder.write("in.raw", "###aabbccddeeff");
  const auto written =
      converted(raw, {"--shape", "-1,2", "--dtype", "int16", "--offset", "3", "--permute", "1,0"},
                device::cpu(), "out.NPY");
  EXPECT_NE(written.find("{'descr': '<i2', 'fortran_order': False, 'shape': (2, 3), }"),
            std::string::npos);
  EXPECT_EQ(written.substr(128), "aacceebbddff");
}

TEST_F(Convert, ReadsBfloat16WhenToldAndOtherwiseSaysHow) {
  const auto halves = folder.write(
      "halves.npy",
      npy_bytes("{'descr': '<V2', 'fortran_order': False, 'shape': (3,)}", "\0\0\x80\x3f\0\x40"s));
  EXPECT_EQ(converted(halves, {"--dtype", "bfloat16", "--to", "f32"}), packed<float>({0, 1, 2}));
  EXPECT_TRUE(ends_with(convert(halves, folder.path("out"), {}), 1, {"--dtype bfloat16"}));
}

TEST_F(Convert, WritesAnEmptySlice) {
  EXPECT_NE(converted(input, {"--slice", "9:,1"}, device::cpu(), "out.npy").find("'shape': (0,)"),
            std::string::npos);
}

TEST_F(Convert, MayReplaceItsInput) {
  EXPECT_TRUE(ends_with(convert(input, input, {"--slice", "...,1"}), 0, {}));
  EXPECT_EQ(read_file(input).substr(128), "\1\3\5\7");
}

TEST_F(Convert, BadInputExitsWith1AndLeavesTheOldOutput) {
  const auto out = folder.write("out.npy", "old");
  const auto cut = folder.write("cut.npy", read_file(input).substr(0, read_file(input).size() - 1));
  EXPECT_TRUE(ends_with(convert(cut, out, {}), 1, {"truncated", "needs 8 bytes, but 7"}));
  EXPECT_TRUE(ends_with(convert(folder.path("absent.npy"), out, {}), 1, {"absent.npy"}));
  EXPECT_TRUE(ends_with(convert(out, out, {}), 1, {"not a .npy file", "--shape"}));
  EXPECT_TRUE(ends_with(convert(input, out, {"--permute", "1,1"}), 1, {"permute", "(1, 1)"}));
  EXPECT_TRUE(ends_with(convert(input, out, {"--slice", "4"}), 1, {"index 4", "extent is 4"}));
  EXPECT_TRUE(ends_with(convert(input, out, {"--scale", "1,2,3", "--channel-axis", "1"}), 1,
                        {"scale", "3", "2"}));
  EXPECT_TRUE(
      ends_with(convert(input, out, {"--shape", "1000", "--dtype", "float32"}), 1, {"needs 4000"}));
  EXPECT_EQ(read_file(out), "old");
  EXPECT_EQ(folder.names(), (words{"cut.npy", "in.npy", "out.npy"}));
}

TEST_F(Convert, RunningOutOfRoomLeavesTheOldOutput) {
  const auto big = folder.write("big.raw", std::string(100'000, 'x'));
  const auto out = folder.write("out.npy", "old");
  const auto outcome = [&] {
    const file_size_limit limit{50'000};
    return convert(big, out, {"--shape", "-1", "--dtype", "uint8"});
  }();
  EXPECT_TRUE(ends_with(outcome, 1, {"out.npy", "too large"}));
  EXPECT_EQ(read_file(out), "old");
  EXPECT_EQ(folder.names(), (words{"big.raw", "in.npy", "out.npy"}));
}

TEST(Bench, PrintsATableWithPlansForTheFilteredCases) {
  scratch_folder folder;
  const auto table = folder.write("t.tsv", table_header + "kept\t30,40\tuint8\t-\t1,0\t-\t-\n"s +
                                               "dropped\t9\tuint8\t-\t-\t-\t-\n");
  const auto outcome = run_tool({"bench", table, "--device", "cpu", "--filter", "ep", "--explain"});
  EXPECT_TRUE(ends_with(outcome, 0, {"kept", "first call", "yes\n    ", "1 case: geomean"}));
  EXPECT_EQ(outcome.out.find("dropped"), std::string::npos);
}

TEST(Bench, BadInputExitsWith1) {
  scratch_folder folder;
  EXPECT_TRUE(ends_with(run_tool({"bench", "--filter", "zzz"}), 1, {"built-in", "'zzz'"}));
  EXPECT_TRUE(ends_with(run_tool({"bench", folder.path("absent")}), 1, {"absent", "No such file"}));
  EXPECT_TRUE(ends_with(run_tool({"bench", folder.write("a", table_header)}), 1, {"no cases"}));
}

RESTRIDE_SUITE_ON_EVERY_DEVICE(CommandOnDevice);

TEST_P(CommandOnDevice, BenchVerifiesAndSummarisesEveryCase) {
  scratch_folder folder;
  const auto table = folder.write(
      "t.tsv", table_header + "move\t300,451\tfloat32\t-\t1,0\t-\t-\n"s +
                   "normalise\t2,67,33,4\tuint8\t:,1:-1,:,2::-1\t0,3,1,2\tfloat16\t1\n");
  const auto outcome = run_tool({"bench", table, "--json", "--device", GetParam().to_string()});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const auto report = json::parse(outcome.out);
  EXPECT_EQ(report.at("device"), GetParam().to_string());
  ASSERT_EQ(report.at("cases").size(), 2U);

  const double traffic[] = {300 * 451 * (4 + 4), 2 * 65 * 33 * 3 * (1 + 2)};
  double ratios[2];
  for (int i = 0; i < 2; ++i) {
    const json& entry = report.at("cases").at(i);
    EXPECT_EQ(entry.at("name"), i == 0 ? "move" : "normalise");
    EXPECT_EQ(entry.at("verified"), true);
    EXPECT_NEAR(entry.at("gb_per_s").get<double>() * entry.at("seconds").get<double>() * 1e9,
                traffic[i], 0.01);
    EXPECT_GT(entry.at("first_call_seconds").get<double>(), 0);
    EXPECT_GT(entry.at("repeat_call_seconds").get<double>(), 0);
    ratios[i] = entry.at("ratio");
  }
  EXPECT_NEAR(report.at("geomean").get<double>(), std::sqrt(ratios[0] * ratios[1]), 1e-9);
  EXPECT_EQ(report.at("worst"), std::min(ratios[0], ratios[1]));
}

TEST_P(CommandOnDevice, MatlabsPhotographConvertsToTheBytesThatNumPyWrote) {
  SKIP_WITHOUT_SAMPLE_FILES();
  constexpr std::size_t bytes = std::size_t{300} * 451 * 3;
  const auto expected = read_file(sample_file("real/chelsea_c.npy"));
  const auto actual =
      converted(sample_file("real/chelsea_matlab_fortran.npy"), {}, GetParam(), "out.npy");
  // That old NumPy padded its header to 16 bytes, where the format now asks for 64.
  EXPECT_EQ(actual.substr(10, 69), expected.substr(10, 69));
  EXPECT_TRUE(actual.substr(128) == expected.substr(expected.size() - bytes));
}

TEST_P(CommandOnDevice, ThePhotographNormalisesToTheSameHalvesEverywhere) {
  SKIP_WITHOUT_SAMPLE_FILES();
  constexpr std::size_t pixels = std::size_t{300} * 451;
  const double scale[] = {0.0171, 0.0175, 0.0174};
  const double bias[] = {-2.118, -2.036, -1.804};
  const auto file = read_file(sample_file("real/chelsea_c.npy"));
  const auto picture = file.substr(file.size() - 3 * pixels);
  std::vector<double> planes(picture.size());
  for (std::size_t i = 0; i < picture.size(); ++i) {
    const float byte = static_cast<std::uint8_t>(picture[i]);
    planes[i % 3 * pixels + i / 3] =
        std::fma(byte, static_cast<float>(scale[i % 3]), static_cast<float>(bias[i % 3]));
  }
  std::string expected(2 * planes.size(), '\0');
  cli::bench::encode(dtype::float16, planes, reinterpret_cast<std::byte*>(expected.data()));

  EXPECT_TRUE(expected ==
              converted(sample_file("real/chelsea_matlab_fortran.npy"),
                        {"--permute", "2,0,1", "--to", "float16", "--channel-axis", "0", "--scale",
                         "0.0171,0.0175,0.0174", "--bias", "-2.118,-2.036,-1.804"},
                        GetParam()));
}

}  // namespace
}  // namespace restride::test
