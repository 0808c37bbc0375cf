#include <cstdint>
#include <string>
#include <vector>

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include "cli/bench/stats_verify.hpp"
#include "cli/tool.hpp"
#include "support/devices.hpp"
#include "support/files.hpp"

namespace restride::test {
namespace {

using nlohmann::json;
using words = std::vector<std::string>;

RESTRIDE_SUITE_ON_EVERY_DEVICE(stats_command);

json json_of(words arguments, device where = device::cpu()) {
  arguments.insert(arguments.end(), {"--json", "--device", where.to_string()});
  const tool_outcome outcome = run_tool(arguments);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  return json::parse(outcome.out);
}

TEST_P(stats_command, matches_the_real_samples) {
  SKIP_WITHOUT_SAMPLE_FILES();
  const json expected = json::parse(read_file(sample_file("real/expected.json")));
  const auto check = [&](const char* name, const char* file, words arguments) {
    arguments.insert(arguments.begin(), {"stats", sample_file(file)});
    const json actual = json_of(arguments, GetParam());
    const json& wanted = expected.at(name);
    EXPECT_EQ(actual["mean"], wanted["mean"]) << file;
    EXPECT_EQ(actual["min"], wanted["min"]) << file;
    EXPECT_EQ(actual["max"], wanted["max"]) << file;
    for (std::size_t i = 0; i < wanted["std_ddof0"].size(); ++i) {
      const double deviation = wanted["std_ddof0"][i];
      EXPECT_NEAR(actual["std"][i].get<double>(), deviation, 1e-12 * deviation) << file;
    }
  };
  check("chelsea per channel", "real/chelsea_c.npy", {"--axis", "0,1"});
  check("chelsea per channel", "real/chelsea_matlab_fortran.npy", {"--axis", "0,1"});
  check("ecg per channel", "real/ecg_4000x4_i16le.raw",
        {"--shape", "-1,4", "--dtype", "int16", "--axis", "0"});
  check("mri per time point", "real/mri_phantom_3x9x64x64_u16le.raw",
        {"--shape", "3,9,64,64", "--dtype", "uint16", "--axis", "1,2,3"});
}

TEST(stats_files, are_merged_unless_their_kept_shapes_differ) {
  scratch_folder folder;
  const std::string a = folder.write("a.raw", packed<std::int16_t>({1, -9, 3, -9}));
  const std::string b = folder.write("b.raw", packed<std::int16_t>({5, -9}));
  const auto over = [&](const char* axis) -> words {
    return {"stats",     a,    b,        "--shape", "-1,2",   "--dtype", "int16",
            "--no-data", "-9", "--ddof", "1",       "--axis", axis};
  };
  EXPECT_EQ(json_of(over("0")), json::parse(R"({"shape": [2], "count": [3, 0], "mean": [3, "nan"],
      "var": [4, "nan"], "std": [2, "nan"], "min": [1, "nan"], "max": [5, "nan"]})"));
  const auto on_cpu = [](words arguments) {
    arguments.insert(arguments.end(), {"--device", "cpu"});
    return run_tool(arguments);
  };
  EXPECT_EQ(on_cpu(over("0")).out,
            "index  count  mean  std  var  min  max\n"
            "0          3     3    2    4    1    5\n"
            "1          0   nan  nan  nan  nan  nan\n");
  const tool_outcome refused = on_cpu(over("1"));
  EXPECT_EQ(refused.status, 1);
  EXPECT_NE(refused.err.find("(1,) in '" + b), std::string::npos) << refused.err;
  EXPECT_EQ(on_cpu(over("x")).status, 2);
}

TEST_P(stats_command, a_table_of_statistics_is_measured_and_verified) {
  scratch_folder folder;
  const std::string table = folder.write(
      "cases.tsv", "name\tshape\tdtype\tslice\taxis\npixels\t50,60,3\tuint8\t1:\t0,1\n");
  const json report = json_of({"bench", table}, GetParam());
  EXPECT_EQ(report["cases"][0]["verified"], true);
}

TEST(stats_bench, verification_finds_any_wrong_field) {
  const layout pair{dtype::float32, {2}};
  const cli::bench::stats_case job{"pair", pair, pair, {0}, {}, {dtype::float64, {}}};
  const std::string stored = packed<float>({1, 5});
  const std::string right = packed<std::int64_t>({2}) + packed<double>({3, 4, 2, 1, 5});
  const auto fault = [&](const std::string& results) {
    return find_fault(job, reinterpret_cast<const std::byte*>(stored.data()),
                      reinterpret_cast<const std::byte*>(results.data()));
  };
  EXPECT_EQ(fault(right), std::nullopt);
  for (std::size_t field = 0; field < 6; ++field) {
    std::string wrong = right;
    wrong[field * 8 + 5] ^= 1;
    EXPECT_NE(fault(wrong), std::nullopt) << field;
  }
}

}  // namespace
}  // namespace restride::test
