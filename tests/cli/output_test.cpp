// What `convert` writes under which name, and what becomes of a file that it replaces.

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cstdint>
#include <fstream>
#include <future>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "cli/tool.hpp"
#include "support/files.hpp"

namespace restride::test {
namespace {

using words = std::vector<std::string>;

struct Output : testing::Test {
  scratch_folder folder;
  std::string in = folder.write(
      "in.npy", npy_bytes("{'descr': '|u1', 'fortran_order': False, 'shape': (3,)}", "\1\144\310"));
};

TEST_F(Output, WithANameThatRestrideCannotHonourIsRefused) {
  for (const std::string& name :
       {folder.path("a.tif"), folder.path("a.h5"), folder.path("a.wav"), folder.path("a.PNG"),
        folder.path("a.csv.gz"), std::string{}, std::string{"-"}}) {
    const tool_outcome outcome = run_tool({"convert", in, name});
    EXPECT_EQ(outcome.status, 2) << name;
    EXPECT_NE(outcome.err.find("OUT"), std::string::npos) << outcome.err;
  }
  EXPECT_EQ(folder.names(), (words{"in.npy"}));
}

TEST_F(Output, IsRawByItsEndingOrByRequest) {
  for (const char* name : {"a.raw", "a.BIN", "a.dat", "a"}) {
    EXPECT_EQ(run_tool({"convert", in, folder.path(name)}).status, 0);
    EXPECT_EQ(read_file(folder.path(name)), "\1\144\310");
  }
  EXPECT_EQ(run_tool({"convert", in, folder.path("a.u8"), "--format", "raw"}).status, 0);
  EXPECT_EQ(read_file(folder.path("a.u8")), "\1\144\310");
}

TEST_F(Output, NeverReplacesItsInputByAnotherFormat) {
  ASSERT_EQ(symlink(in.c_str(), folder.path("link.csv").c_str()), 0);
  const std::string table = folder.write("table.dat", "1 2\n");
  for (const auto& [from, to] : {std::pair{table, table}, {in, folder.path("link.csv")}}) {
    const std::string before = read_file(from);
    const tool_outcome outcome = run_tool({"convert", from, to});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_NE(outcome.err.find("would replace it"), std::string::npos) << outcome.err;
    EXPECT_EQ(read_file(from), before);
  }
}

TEST_F(Output, OfIntegersWithAFractionalScaleNeedsItsTypeNamed) {
  for (const char* option : {"--scale", "--bias"}) {
    const tool_outcome outcome = run_tool({"convert", in, "/dev/stdout", option, "0.01"});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_NE(outcome.err.find("--to float32"), std::string::npos) << outcome.err;
  }
  EXPECT_EQ(
      run_tool({"convert", in, "/dev/stdout", "--scale", "0.02", "--bias", "1", "--to", "uint8"})
          .out,
      "\1\3\5");
  EXPECT_EQ(run_tool({"convert", in, "/dev/stdout", "--bias", "1", "--to", "uint8"}).out,
            "\2\145\311");
}

TEST_F(Output, KeepsTheOwnerAndGroupOfTheFileItReplaces) {
  const std::string out = folder.write("out.npy", "old");
  if (chown(out.c_str(), 1234, 5678) != 0) GTEST_SKIP() << "only root can give a file away";
  ASSERT_EQ(chmod(out.c_str(), 0640), 0);
  ASSERT_EQ(run_tool({"convert", in, out}).status, 0);
  struct stat now{};
  ASSERT_EQ(stat(out.c_str(), &now), 0);
  EXPECT_EQ(std::tuple(now.st_uid, now.st_gid, now.st_mode & 0777),
            std::tuple(1234U, 5678U, 0640U));
}

TEST_F(Output, KeepsTheAccessListOfTheFileItReplaces) {
  constexpr const char* name = "system.posix_acl_access";
  // A version, and then each entry's tag, rights and id: user 1234 may read.
  const std::string list =
      packed<std::uint32_t>({2, 0x60001, ~0U, 0x40002, 1234, 0x4, ~0U, 0x40010, ~0U, 0x20, ~0U});
  const std::string out = folder.write("out.npy", "old");
  if (setxattr(out.c_str(), name, list.data(), list.size(), 0) != 0)
    GTEST_SKIP() << "the file system has no access lists";
  ASSERT_EQ(run_tool({"convert", in, out}).status, 0);
  std::string kept(list.size(), '\0');
  EXPECT_EQ(getxattr(out.c_str(), name, kept.data(), kept.size()), std::ssize(list));
  EXPECT_EQ(kept, list);
}

TEST_F(Output, FailsIfTheInputIsRewrittenMeanwhile) {
  const std::string raw = folder.write("in.raw", std::string(4 << 20, 'a'));
  const std::string pipe = folder.path("pipe");
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  auto outcome = std::async(std::launch::async, [&] {
    return run_tool({"convert", raw, pipe, "--shape", "-1", "--dtype", "uint8", "--memory", "64K"});
  });
  // The command stalls on the pipe until it is read.
  std::ifstream reader{pipe};
  EXPECT_EQ(reader.get(), 'a');
  std::ofstream{raw, std::ios::in} << std::string(4 << 20, 'b');
  std::string rest;
  std::getline(reader, rest);
  EXPECT_EQ(rest.find('b'), std::string::npos);
  EXPECT_NE(outcome.get().err.find("was changed while it was being read"), std::string::npos);
}

}  // namespace
}  // namespace restride::test
