#include <cstdint>
#include <filesystem>

#include "cli/tool.hpp"
#include "support/devices.hpp"
#include "support/files.hpp"

namespace restride::test {
namespace {

RESTRIDE_SUITE_ON_EVERY_DEVICE(Show);

TEST_P(Show, PrintsNpyFilesAndSlicesOfRawOnes) {
  scratch_folder folder;
  const std::string elements = packed<std::int8_t>({1, 2, 3, 4, 5, -66});
  const std::string npy = folder.write(
      "a.npy", npy_bytes("{'descr': '|i1', 'fortran_order': False, 'shape': (2, 3), }", elements));
  const std::string raw = folder.write("a.raw", elements);
  const std::string where = s.device().to_string();
  EXPECT_EQ(run_tool({"show", npy, "--device", where}).out, "[[  1   2   3]\n [  4   5 -66]]\n");
  EXPECT_EQ(run_tool({"show", raw, "--shape", "-1,2", "--dtype", "int8", "--slice", "1:99,0"}).out,
            "[3 5]\n");

  const tool_outcome refused = run_tool({"show", npy, "--slice", "2"});
  EXPECT_EQ(refused.status, 1);
  EXPECT_EQ(refused.out, "");
}

TEST(Float8, IsShownAndConvertedButNeverSavedAsNpy) {
  scratch_folder folder;
  const std::string raw = folder.write("a.raw", packed<std::uint8_t>({0x38, 0xbc, 0x50}));
  const std::string text = folder.write("a.txt", "1\n-1.5\n8\n");
  const std::string npy = folder.write("old.npy", "old");
  const std::string again = folder.write("again.raw", "");
  const std::string shown = "[ 1.  -1.5  8. ]\n";
  EXPECT_EQ(run_tool({"show", raw, "--shape", "3", "--dtype", "float8_e4m3fn"}).out, shown);
  EXPECT_EQ(run_tool({"convert", text, again, "--dtype", "float8_e4m3fn"}).status, 0);
  EXPECT_EQ(run_tool({"show", again, "--shape", "3", "--dtype", "uint8"}).out, "[ 56 188  80]\n");

  const tool_outcome refused = run_tool({"convert", text, npy, "--to", "float8_e4m3fn"});
  EXPECT_EQ(refused.status, 1);
  EXPECT_NE(refused.err.find("float8_e4m3fn"), std::string::npos) << refused.err;
  EXPECT_EQ(std::filesystem::file_size(npy), 3U);
  const std::string large = folder.write("large.txt", "1000\n");
  EXPECT_EQ(run_tool({"show", large, "--dtype", "float8_e4m3fn"}).status, 1);
}

}  // namespace
}  // namespace restride::test
