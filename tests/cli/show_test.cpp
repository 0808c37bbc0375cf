#include <cstdint>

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

}  // namespace
}  // namespace restride::test
