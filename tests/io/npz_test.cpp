#include <zip.h>

#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include <restride/array_file.hpp>
#include <restride/error.hpp>

#include "support/files.hpp"
#include "support/refusal.hpp"

namespace restride::test {
namespace {

using members = std::vector<std::pair<std::string, std::string>>;

std::string byte_array(std::int64_t claimed, const std::string& elements) {
  std::string header =
      "{'descr': '|u1', 'fortran_order': False, 'shape': (" + std::to_string(claimed) + ",)}";
  header.resize(118, ' ');
  return npy_bytes(header, elements);
}

std::string zipped(const members& contents, int method) {
  const scratch_folder folder;
  zip_t* archive = zip_open(folder.path("a.zip").c_str(), ZIP_CREATE, nullptr);
  for (const auto& [name, bytes] : contents) {
    auto* source = zip_source_buffer(archive, bytes.data(), bytes.size(), 0);
    zip_set_file_compression(archive, zip_file_add(archive, name.c_str(), source, 0), method, 1);
  }
  EXPECT_EQ(zip_close(archive), 0);
  return read_file(folder.path("a.zip"));
}

/// Changes the size that an archive of one member states, in both places.
std::string claiming(std::string archive, std::uint32_t size) {
  std::memcpy(&archive[22], &size, 4);
  std::memcpy(&archive[archive.rfind("PK\1\2") + 24], &size, 4);
  return archive;
}

array_reader open_archive(const std::string& archive, const read_options& options = {}) {
  return array_reader{scratch_folder{}.write("any.name", archive), options};
}

std::string read_range(const array_reader& file, std::int64_t begin, std::int64_t end) {
  std::string bytes(end - begin, '\0');
  (void)file.read(file.layout().slice(0, begin, end), std::as_writable_bytes(std::span{bytes}));
  return bytes;
}

TEST(Npz, MembersAreReadInAnyOrderOfParts) {
  std::string large(1'500'000, '\0');
  for (std::size_t i = 0; i < large.size(); ++i) large[i] = static_cast<char>(i % 251 + i / 1000);
  for (const int method : {ZIP_CM_STORE, ZIP_CM_DEFLATE}) {
    const std::string archive = zipped(
        {{"a.npy", byte_array(2, "ab")}, {"B.NPY", byte_array(std::ssize(large), large)}}, method);
    const array_reader file = open_archive(archive, {.member = "B"});
    EXPECT_TRUE(read_range(file, 1'000'000, 1'500'000) == large.substr(1'000'000));
    EXPECT_EQ(read_range(file, 5, 50), large.substr(5, 45));
    EXPECT_EQ(read_range(open_archive(archive, {.member = "a.npy"}), 0, 2), "ab");
    EXPECT_REFUSED(open_archive(archive), io_error, "2 arrays: 'a', 'B'", "`member`");
    EXPECT_REFUSED(open_archive(archive, {.member = "c"}), io_error, "no member 'c'", "'a', 'B'");
  }
}

TEST(Npz, AMemberThatLiesAboutItsSizeIsRefused) {
  const auto lying = [](std::int64_t claimed, std::int64_t actual, int method) {
    const members one{{"a.npy", byte_array(claimed, std::string(actual, 'x'))}};
    return open_archive(claiming(zipped(one, method), 128 + claimed));
  };
  EXPECT_EQ(lying(500, 500, ZIP_CM_DEFLATE).layout().size(), 500);
  EXPECT_REFUSED(lying(4'000'000'000, 500, ZIP_CM_DEFLATE), io_error, "impossible", "4000000128");
  EXPECT_REFUSED(lying(900, 500, ZIP_CM_STORE), io_error, "impossible");
  EXPECT_REFUSED(lying(900, 500, ZIP_CM_DEFLATE), io_error, "member 'a'");
  EXPECT_REFUSED(lying(10, 500'000, ZIP_CM_DEFLATE), io_error, "member 'a'");
  EXPECT_REFUSED(open_archive(zipped({{"a.npy", byte_array(900, "ab")}}, ZIP_CM_DEFLATE)), io_error,
                 "needs 900 bytes, but 2");
}

TEST(Npz, DamageIsFound) {
  std::string archive = zipped({{"a.npy", byte_array(5, "hello")}}, ZIP_CM_STORE);
  EXPECT_REFUSED(open_archive(archive.substr(0, 100)), io_error, "truncated");
  archive[archive.find("hello")] = 'j';
  EXPECT_REFUSED(open_archive(archive), io_error, "CRC");
  EXPECT_REFUSED(open_archive(zipped({{"[Content_Types].xml", "<a/>"}}, ZIP_CM_STORE)), io_error,
                 "CSV");
}

}  // namespace
}  // namespace restride::test
