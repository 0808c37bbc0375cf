// `restride probe` as a user meets it.

#include <gtest/gtest.h>

#include <restride/probe.hpp>

#include "cli/tool.hpp"
#include "support/files.hpp"

namespace restride::test {
namespace {

tool_outcome run_probe(std::vector<std::string> flags) {
  flags.insert(flags.begin(), {"probe", "--device", "cpu"});
  return run_tool(flags);
}

tool_outcome run_quickly(std::vector<std::string> flags) {
  flags.insert(flags.end(), {"--tests=read_uncached", "--widths=4,3", "--size=1.5M"});
  return run_probe(flags);
}

bool holds(const std::string& text, std::string_view wanted) {
  return text.find(wanted) != std::string::npos;
}

TEST(ProbeCommand, PrintsATableAndWritesAPage) {
  const scratch_folder folder;
  const tool_outcome outcome = run_quickly({"--html", folder.path("report.html")});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.err, "") << "progress is for terminals";
  EXPECT_TRUE(holds(outcome.out, "read_uncached      4      1 MiB")) << outcome.out;
  EXPECT_TRUE(holds(outcome.out, "verdict  inconclusive"));
  EXPECT_TRUE(holds(read_file(folder.path("report.html")), "<svg"));
}

TEST(ProbeCommand, ExitsWith3WhenFarBehindItsBaseline) {
  probe_report old = probe_report::from_json(run_quickly({"--json"}).out);
  ASSERT_EQ(old.results.size(), 2U);
  for (probe_result& row : old.results) row.gb_per_s = 1e12;
  scratch_folder folder;
  const tool_outcome outcome =
      run_quickly({"--json", "--baseline", folder.write("old.json", old.to_json())});
  EXPECT_EQ(outcome.status, 3);
  EXPECT_EQ(probe_report::from_json(outcome.out).verdict, probe_verdict::degraded);
}

TEST(ProbeCommand, NamesBadInput) {
  scratch_folder folder;
  const std::tuple<const char*, std::string, int, const char*> cases[] = {
      {"--tests", "copy,nope", 1, "no test 'nope'"},
      {"--tests", "", 1, "no test ''"},
      {"--widths", "5", 1, "no width 5"},
      {"--widths", "4294967300", 2, "not a width"},
      {"--size", "900T", 1, "do not fit cpu"},
      {"--size", "lots", 2, "not a size"},
      {"--iterations", "0", 1, "0 iterations"},
      {"--baseline", folder.path("absent.json"), 1, "cannot be opened"},
      {"--baseline", folder.write("cut.json", "{\"version\": 1, "), 1, "not a probe report"},
      {"--html", folder.path("absent/report.html"), 1, "no directory"},
  };
  for (const auto& [flag, value, status, wanted] : cases) {
    const tool_outcome outcome = run_probe({flag, value});
    EXPECT_EQ(outcome.status, status) << flag << ' ' << value;
    EXPECT_EQ(outcome.out, "");
    EXPECT_TRUE(holds(outcome.err, wanted)) << outcome.err;
  }
}

}  // namespace
}  // namespace restride::test
