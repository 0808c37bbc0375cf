// convert, stats and show on files that are larger than their --memory, and on other people's.

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <numeric>
#include <string>
#include <vector>

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <restride/error.hpp>

#include "cli/input_flags.hpp"
#include "cli/tool.hpp"
#include "support/devices.hpp"
#include "support/files.hpp"

namespace restride::test {
namespace {

using nlohmann::json;
using words = std::vector<std::string>;

template <class T>
std::string bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

std::string output_of(const words& arguments) {
  const tool_outcome outcome = run_tool(arguments);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  return outcome.out;
}

/// A Fortran-order volume of shape (11, 23, 37) whose element (i, j, k) is `at(i, j, k)`.
struct Volume : testing::Test {
  static int at(int i, int j, int k) { return i + 11 * (j + 23 * k); }
  Volume() {
    std::vector<std::int16_t> values(11 * 23 * 37);
    std::iota(values.begin(), values.end(), 0);
    in = folder.write("in",
                      npy_bytes("{'descr': '<i2', 'fortran_order': True, 'shape': (11, 23, 37)}",
                                bytes_of(values)));
  }
  scratch_folder folder;
  std::string in;
  std::string out = folder.path("out");
};

TEST_F(Volume, ConvertsInBlocksThatCutEveryAxisAndTheChannels) {
  std::vector<float> expected;
  for (int k = 36; k >= 0; k -= 2) {
    for (int i = 0; i < 11; ++i) {
      for (int j = 1; j < 23; ++j) expected.push_back(static_cast<float>(at(i, j, k) * (i + 1)));
    }
  }
  for (const char* memory : {"1K", "7k", "1GiB"}) {
    output_of({"convert", in, out, "--slice", ":,1:,::-2", "--permute", "2,0,1", "--to", "FP32",
               "--scale", "1,2,3,4,5,6,7,8,9,10,11", "--channel-axis", "1", "--memory", memory});
    EXPECT_TRUE(read_file(out) == bytes_of(expected)) << memory;
  }
}

TEST_F(Volume, ReachesAPipeInOrderAndMayReplaceItself) {
  std::vector<std::int16_t> expected(11 * 23 * 37);
  for (int n = 0; n < 11 * 23 * 37; ++n) {
    expected[n] = static_cast<std::int16_t>(at(n / 37 / 23, n / 37 % 23, n % 37));
  }
  ASSERT_EQ(mkfifo(out.c_str(), 0600), 0);
  const int pipe = ::open(out.c_str(), O_RDONLY | O_NONBLOCK);
  output_of({"convert", in, out, "--memory", "2K"});
  std::string received(2 * expected.size(), '\0');
  EXPECT_EQ(read(pipe, received.data(), received.size()), std::ssize(received));
  close(pipe);
  EXPECT_TRUE(received == bytes_of(expected));

  output_of({"convert", in, in, "--memory", "2K", "--format", "npy"});
  EXPECT_TRUE(read_file(in).substr(128) == bytes_of(expected));
}

TEST_F(Volume, IsStackedAfterItsListedIndicesAreTakenAndLessTheMeansOfAFile) {
  const std::string second = folder.path("second.npy");
  output_of({"convert", in, second, "--slice", "::-1"});
  const std::vector taken{22, 0, 7};
  std::vector<float> expected;
  for (const bool is_second : {false, true}) {
    for (int i = 0; i < 11; ++i) {
      for (int j = 0; j < 3; ++j) {
        for (int k = 0; k < 37; ++k)
          expected.push_back(
              static_cast<float>(2 * at(is_second ? 10 - i : i, taken[j], k) - j - 1));
      }
    }
  }
  words call{"convert",        in,
             second,           out,
             "--take",         folder.write("rows.txt", "-1\n0\n7\n"),
             "--take-axis",    "1",
             "--scale",        "2",
             "--mean",         folder.write("means.csv", "1,2,3\n"),
             "--channel-axis", "2",
             "--to",           "float32",
             "--memory",       "2K"};
  output_of(call);
  EXPECT_TRUE(read_file(out) == bytes_of(expected));
  EXPECT_EQ(run_tool(call).status, 2) << "the last input of a pattern is not replaced unasked";
  call.emplace_back("--stack");
  output_of(call);
}

TEST_F(Volume, GoesThroughSafetensorsShardsAndAnArchive) {
  const std::string one = folder.path("one.safetensors");
  const std::string shards = folder.path("shards");
  const std::string archive = folder.path("all.npz");
  output_of({"convert", in, one, "--name", "volume", "--permute", "2,1,0"});
  output_of({"convert", one, shards, "--shard-size", "1M", "--to", "int32"});
  output_of({"convert", shards, archive});
  output_of({"convert", archive, out, "--member", "volume"});
  std::vector<std::int32_t> expected(11 * 23 * 37);
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_TRUE(read_file(out) == bytes_of(expected));
  EXPECT_EQ(json::parse(output_of({"stats", shards, "--json"}))["max"], json{expected.back()});
}

TEST_F(Volume, IsNotStackedWithAnotherShapeOrTakenOutOfRange) {
  const std::string second = folder.path("second.npy");
  output_of({"convert", in, second, "--slice", "1:"});
  EXPECT_NE(run_tool({"convert", in, second, out}).err.find("do not stack"), std::string::npos);
  EXPECT_NE(run_tool({"convert", in, out, "--take", "11"}).err.find("index 11"), std::string::npos);
  EXPECT_EQ(folder.names(), (words{"in", "second.npy"}));
}

TEST_F(Volume, StatisticsOfBlocksAreThoseOfTheWhole) {
  const json all =
      json::parse(output_of({"stats", in, "--axis", "0,-1", "--memory", "24K", "--json"}));
  ASSERT_EQ(all["shape"], json{23});
  for (int j = 0; j < 23; ++j) {
    EXPECT_EQ(all["count"][j], 11 * 37);
    EXPECT_EQ(all["min"][j], at(0, j, 0));
    EXPECT_EQ(all["max"][j], at(10, j, 36));
    EXPECT_NEAR(all["mean"][j].get<double>(), at(5, j, 18), 1e-9);
    EXPECT_NEAR(all["var"][j].get<double>(), (120 + 253 * 253 * 1368.0) / 12, 1e-6);
  }
}

TEST_F(Volume, StatisticsMayHaveMoreResultsThanFitInMemory) {
  const json all =
      json::parse(output_of({"stats", in, in, "--axis", "0", "--memory", "16K", "--json"}));
  ASSERT_EQ(all["shape"], (json{23, 37}));
  ASSERT_EQ(all["mean"].size(), 23U * 37);
  for (int n = 0; n < 23 * 37; ++n) {
    EXPECT_EQ(all["count"][n], 22);
    EXPECT_EQ(all["mean"][n], at(5, n / 37, n % 37));
  }
}

TEST(Files, StatisticsInManyPassesUnpackEachFileOnce) {
  scratch_folder folder;
  std::string first = "# first\n";
  std::string second = "# second\n";
  for (int column = 0; column < 50; ++column) {
    first += std::to_string(column + 1) + " ";
    second += std::to_string(3 * column + 1) + " ";
  }
  const tool_outcome outcome =
      run_tool({"stats", folder.write("a", first), folder.write("b", second), "--axis", "0",
                "--memory", "4K", "--json"});
  // A table's notes come each time that it is unpacked.
  EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 2) << outcome.err;
  const json means = json::parse(outcome.out)["mean"];
  ASSERT_EQ(means.size(), 50U);
  for (int column = 0; column < 50; ++column) EXPECT_EQ(means[column], 2 * column + 1);
}

TEST(Files, ShowReadsOnlyTheEdgesOfAHugeFile) {
  scratch_folder folder;
  const auto path = folder.write("sparse", "\1\2\3\4");
  ASSERT_EQ(truncate(path.c_str(), 100'000'000'000), 0);
  EXPECT_EQ(output_of({"show", path, "--shape", "2,-1", "--dtype", "uint8", "--slice", ":,::-1"}),
            "[[0 0 0 ... 3 2 1]\n [0 0 0 ... 0 0 0]]\n");
}

TEST(Files, RawDataMayBeBigEndianAndTextNeedsNoFlags) {
  scratch_folder folder;
  const auto raw = folder.write("raw", "\1\2\3\4");
  EXPECT_EQ(output_of({"show", raw, "--shape", "2", "--dtype", ">i2"}), "[258 772]\n");
  EXPECT_EQ(output_of({"show", raw, "--shape", "2", "--byte-order", "big", "--dtype", "i16"}),
            "[258 772]\n");
  for (const auto& [type, order] : {std::pair{"<i2", "big"}, {"=i2", "big"}, {">i2", "little"}}) {
    EXPECT_EQ(
        run_tool({"show", raw, "--shape", "2", "--dtype", type, "--byte-order", order}).status, 2);
    EXPECT_EQ(
        run_tool({"show", raw, "--shape", "2", "--byte-order", order, "--dtype", type}).status, 2);
  }
  const auto text = folder.write("text", "a;b\r\n1,5;2\r\n2,5;4\r\n");
  EXPECT_EQ(output_of({"show", text}), "[[1.5 2. ]\n [2.5 4. ]]\n");
  EXPECT_EQ(json::parse(output_of({"stats", text, "--axis", "0", "--json"}))["mean"], (json{2, 3}));
}

TEST(Files, SizesAndTypesAreReadAsPeopleTypeThem) {
  for (const char* size : {"512M", "512mb", "512 MiB", "0.5G", "536870912"}) {
    EXPECT_EQ(parse_memory(size), 512 << 20) << size;
  }
  for (const char* size : {"", "M", "512", "-1G", "1X", "nan", "1e30G", "1Gx"}) {
    EXPECT_THROW((void)parse_memory(size), argument_error) << size;
  }
  for (const char* name : {"float32", "Float32", "f32", "<f4", "np.float32", "single"}) {
    EXPECT_EQ(cli::parse_type(name), dtype::float32) << name;
  }
}

std::string sha256_of(const std::string& path) {
  std::FILE* const tool = popen(("sha256sum '" + path + "'").c_str(), "r");
  std::string digest(64, '\0');
  digest.resize(std::fread(digest.data(), 1, digest.size(), tool));
  pclose(tool);
  return digest;
}

TEST(Files, EverySampleReadsAsNumPyReadsItOrIsRefusedByName) {
  SKIP_WITHOUT_SAMPLE_FILES();
  const json refusals{{"py2_object.npy", "an object array"},
                      {"py3_object.npz", "an object array"},
                      {"structured.npy", "a structured array"},
                      {"unicode.npy", "a string array"},
                      {"concatenated_shapes.npy", "more than one array"},
                      {"concatenated_types.npy", "more than one array"}};
  const scratch_folder folder;
  const json samples = json::parse(read_file(sample_file("npy/expected.json")));
  for (const auto& [name, arrays] : samples.items()) {
    words command{"convert", sample_file("npy/" + name), folder.path("out")};
    if (refusals.contains(name)) {
      const tool_outcome outcome = run_tool(command);
      EXPECT_EQ(outcome.status, 1) << name;
      EXPECT_NE(outcome.err.find(refusals[name].get<std::string>()), std::string::npos)
          << outcome.err;
      continue;
    }
    for (const auto& [member, expected] : arrays.items()) {
      command.resize(3);
      if (arrays.is_object()) command.insert(command.end(), {"--member", member});
      output_of(command);
      EXPECT_EQ(json(sha256_of(folder.path("out"))), expected["sha256_c_order_little_endian"])
          << name;
    }
  }
}

RESTRIDE_SUITE_ON_EVERY_DEVICE(FilesOnDevice);

TEST_P(FilesOnDevice, TheEcgsLeadsHaveTheirPublishedChecksums) {
  SKIP_WITHOUT_SAMPLE_FILES();
  const scratch_folder folder;
  output_of({"convert", sample_file("real/ecg_4000x4_i16le.raw"), folder.path("leads"), "--shape",
             "-1,4", "--dtype", "int16", "--permute", "1,0", "--memory", "96000", "--device",
             GetParam().to_string()});
  std::int16_t leads[4][4000];
  const std::string bytes = read_file(folder.path("leads"));
  ASSERT_EQ(bytes.size(), sizeof leads);
  std::memcpy(leads, bytes.data(), sizeof leads);
  const int first[] = {10, -8, -57, -66};
  const int sums[] = {114, 941, -119, -401};
  for (int lead = 0; lead < 4; ++lead) {
    EXPECT_EQ(leads[lead][0], first[lead]);
    EXPECT_EQ(static_cast<std::int16_t>(std::accumulate(leads[lead], leads[lead] + 4000, 0)),
              sums[lead]);
  }
}

}  // namespace
}  // namespace restride::test
