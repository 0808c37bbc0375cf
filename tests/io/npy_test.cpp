#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmath>
#include <complex>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include <restride/restride.hpp>

#include "support/devices.hpp"
#include "support/files.hpp"
#include "support/refusal.hpp"

namespace restride::test {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

std::string header(const std::string& descr, const std::string& shape, bool fortran = false) {
  return "{'descr': '" + descr + "', 'fortran_order': " + (fortran ? "True" : "False") +
         ", 'shape': " + shape + ", }\n";
}

std::string contents(const any_array& elements) {
  std::string bytes(elements.size_bytes(), '\0');
  copy(elements.stream(), elements, host_view(bytes.data(), elements.view().layout()));
  return bytes;
}

any_array load_bytes(const std::string& bytes, const stream& s = stream{device::cpu()},
                     const npy_options& options = {}) {
  return load_npy(s, scratch_folder{}.write("in.npy", bytes), options);
}

RESTRIDE_SUITE_ON_EVERY_DEVICE(NpyOnDevice);

TEST_P(NpyOnDevice, FortranOrderAndBigEndianComeOutRowMajorAndNative) {
  const auto loaded =
      load_bytes(npy_bytes(header(">i2", "(2, 3)", true), "\0\1\0\4\0\2\0\5\0\3\1\6"s), s);
  EXPECT_EQ(loaded.device(), s.device());
  EXPECT_EQ(loaded.shape(), (dims{2, 3}));
  EXPECT_EQ(contents(loaded), packed<std::int16_t>({1, 2, 3, 4, 5, 262}));
}

TEST_P(NpyOnDevice, SavingAPitchedArrayLeavesOutItsPadding) {
  const std::uint8_t values[] = {1, 2, 3, 4, 5, 6};
  array<std::uint8_t, 2> rows{s, {2, 3}, pitched};
  copy(s, host_view(values, {2, 3}), rows);
  const scratch_folder folder;
  save_npy(s, rows, folder.path("out.npy"));
  EXPECT_EQ(read_file(folder.path("out.npy")).substr(128), "\1\2\3\4\5\6");
  save_raw(s, host_view(values, {2, 3}).permute({1, 0}), folder.path("out.raw"));
  EXPECT_EQ(read_file(folder.path("out.raw")), "\1\4\2\5\3\6");
}

TEST_P(NpyOnDevice, EveryTypeAndShapeSurvivesARoundTrip) {
  std::string bytes(96, '\0');
  for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<char>(7 * i + 1);
  const scratch_folder folder;
  for (const dtype type :
       {dtype::boolean, dtype::int8, dtype::int16, dtype::int32, dtype::int64, dtype::uint8,
        dtype::uint16, dtype::uint32, dtype::uint64, dtype::float16, dtype::bfloat16,
        dtype::float32, dtype::float64, dtype::complex64, dtype::complex128, dtype::opaque(12)}) {
    for (const dims& shape : {dims{}, dims{5}, dims{2, 3}, dims{0, 32}, dims{std::vector(64, 1)}}) {
      const auto source = host_view(bytes.data(), layout{type, shape});
      save_npy(s, source, folder.path("a.npy"));
      const auto loaded = load_npy(s, folder.path("a.npy"), {.dtype = type});
      EXPECT_EQ(loaded.shape(), shape) << type;
      EXPECT_EQ(contents(loaded), bytes.substr(0, source.size_bytes())) << type << shape;
    }
  }
}

TEST(LoadNpy, ReadsHeadersAsAnyWriterSpellsThem) {
  const std::string elements = packed<std::int32_t>({7, -9});
  const std::string plain = header("<i4", "(2,)");
  for (const std::string& text : {
           plain,
           plain + std::string(1024, ' '),
           plain + std::string(5, '\0'),
           header("<i4", "(2L,)"),
           header("<i4", "( 2 )", true),
           header("=i4", "(2,)"),
           header("i", "(2,)"),
           header("int32", "(2,)"),
           R"({"shape":(2,),"fortran_order":False,"descr":"<i4"})"s,
           " {u'descr' : u'<i4',\r\n\tu'shape': (2,), u'fortran_order': False}"s,
       }) {
    for (const int major : {1, 2, 3}) {
      const auto loaded = load_bytes(npy_bytes(text, elements, major));
      EXPECT_EQ(loaded.dtype(), dtype::int32) << text;
      EXPECT_EQ(loaded.shape(), dims{2}) << text;
      EXPECT_EQ(contents(loaded), elements) << text;
    }
  }
}

TEST(LoadNpy, ReadsAnExtentBeyond32Bits) {
  EXPECT_EQ(load_bytes(npy_bytes(header(">f4", "(0, 5000000000)", true), "")).shape(),
            (dims{0, 5'000'000'000}));
}

TEST(LoadNpy, SwapsEachHalfOfAComplexNumber) {
  const auto loaded = load_bytes(npy_bytes(header(">c8", "()"), "\x3f\x80\0\0\xc0\0\0\0"s));
  EXPECT_EQ(contents(loaded), packed<float>({1, -2}));
}

TEST(LoadNpy, ReadsBfloat16OnlyWhenTold) {
  const stream s{device::cpu()};
  const std::string file = npy_bytes(header("<V2", "(3,)"), "\0\0\x80\x3f\0\x40"s);
  array<float, 1> widened{s, {3}};
  copy(s, load_bytes(file, s, {.dtype = dtype::bfloat16}), widened);
  EXPECT_EQ(std::vector(widened.data(), widened.data() + 3), (std::vector<float>{0, 1, 2}));
  EXPECT_REFUSED(load_bytes(file), type_error, "V2", "`dtype` bfloat16");
  EXPECT_REFUSED(load_bytes(file, s, {.dtype = dtype::float32}), type_error, "not float32");
  EXPECT_REFUSED(load_bytes(npy_bytes(header("<f2", "()"), "ab"), s, {.dtype = dtype::bfloat16}),
                 type_error, "holds float16, not bfloat16");
}

TEST(LoadNpy, RefusesWhatIsNotNumbersByName) {
  for (const auto& kind : {std::pair{"|O", "object"},
                           {"|S4", "string"},
                           {"<U8", "string"},
                           {"<M8[ns]", "dates"},
                           {"<f16", "long double"},
                           {"|V0", "unknown"},
                           {"<i3", "unknown"}}) {
    EXPECT_REFUSED(load_bytes(npy_bytes(header(kind.first, "(1,)"), "")), type_error, "load_npy",
                   kind.first, kind.second);
  }
  const auto* fields = "{'descr': [('a]', '<i4', (2,))], 'fortran_order': False, 'shape': (0,)}";
  EXPECT_REFUSED(load_bytes(npy_bytes(fields, "")), type_error, "structured", "'<i4'");
}

TEST(LoadNpy, RefusesAFileCutAnywhere) {
  const std::string whole = npy_bytes(header("<i2", "(3,)"), "aabbcc", 2);
  EXPECT_REFUSED(load_bytes(""), io_error, "empty");
  for (std::size_t length = 1; length < whole.size(); ++length) {
    EXPECT_REFUSED(load_bytes(whole.substr(0, length)), io_error, "truncated") << length;
  }
}

TEST(LoadNpy, RefusesAHugeClaimBeforeAllocating) {
  EXPECT_REFUSED(load_bytes(npy_bytes(header("<f8", "(1000000000, 1000000)"), "abc")), io_error,
                 "truncated", "8000000000000000 bytes", "but 3");
  EXPECT_REFUSED(load_bytes(npy_bytes(header("<f8", "(4294967296, 4294967296)"), "")), io_error,
                 "overflows", "(4294967296, 4294967296)");
  EXPECT_REFUSED(load_bytes("\x93NUMPY\2\0\xff\xff\xff\xff"s), io_error, "4294967295", "limit");
}

TEST(LoadNpy, NeverDropsWhatFollowsTheArray) {
  const std::string one = npy_bytes(header("|u1", "(2,)"), "ab");
  EXPECT_REFUSED(load_bytes(one + one), io_error, "more than one array");
  EXPECT_REFUSED(load_bytes(one + "c"), io_error, "needs 2 bytes, but 3");
}

TEST(LoadNpy, RefusesDamagedHeaders) {
  for (const std::string& text : {
           ""s,
           "{'descr"s,
           "{'descr': ['"s,
           "{'descr': '|u1', 'shape': ()}"s,
           "{'descr': '|u1', 'fortran_order': 0, 'shape': ()}"s,
           "{'descr': '|u1', 'descr': '|u1', 'fortran_order': True, 'shape': ()}"s,
           header("|u1", "(), 'extra': ()"),
           header("|u1", "()") + "x",
           header("|u1", "(-1,)"),
           header("|u1", "(1.0,)"),
           header("|u1", "(1 1)"),
           header("|u1", "(99999999999999999999,)"),
           header("|u1", "(1, " + dims{std::vector(64, 1)}.to_string().substr(1)),
       }) {
    EXPECT_REFUSED(load_bytes(npy_bytes(text, "a")), io_error, "damaged header") << text;
  }
  EXPECT_REFUSED(load_bytes(npy_bytes(header("|u1", "()"), "a", 4)), io_error, "version 4.0");
  EXPECT_REFUSED(load_bytes("1,2,3\n4,5,6\n"), io_error, "not a .npy file");
  EXPECT_REFUSED(load_bytes("PK\3\4......"), io_error, ".npz");
}

TEST(LoadNpy, ReadsTheFilesOfOtherWriters) {
  SKIP_WITHOUT_SAMPLE_FILES();
  struct sample {
    std::string name;
    dtype type;
    dims shape;
    std::vector<std::complex<double>> start;
  };
  const stream s{device::cpu()};
  for (const sample& file : std::vector<sample>{
           {"bool_fortran", dtype::boolean, {3, 3, 3}, {0, 0, 1, 1, 1, 0}},
           {"bool_not_0_or_1", dtype::boolean, {2, 3, 4}, {1, 0, 1, 0, 1, 1}},
           {"c16_be_fortran",
            dtype::complex128,
            {2, 3, 4},
            {0, {1, -1}, {2, -2}, {3, -3}, {4, -4}}},
           {"c8", dtype::complex64, {10}, {{124, -3}, {-79, 71}}},
           {"f2_5d", dtype::float16, {4, 4, 4, 4, 4}, {217, 139, 197}},
           {"f4_0d", dtype::float32, {}, {42}},
           {"f8_be_fortran", dtype::float64, {2, 3, 4}, {0, 1, 2, 3, 4, 5}},
           {"i4_be", dtype::int32, {5, 2, 5}, {0, 1, 2, 3, 4, 5}},
           {"matlab_i1", dtype::int8, {10000, 1}, {98, 98}},
           {"py2_L_suffix", dtype::float64, {2}, {1, 1}},
           {"v2_c16_fortran_writer", dtype::complex128, {2, 3, 4}, {{3, 4}, {1, 2}}},
           {"v2_offset82", dtype::float64, {11}, {0, 0.1, 0.2}},
       }) {
    const auto loaded = load_npy(s, sample_file("npy/" + file.name + ".npy"));
    EXPECT_EQ(loaded.dtype(), file.type) << file.name;
    EXPECT_EQ(loaded.shape(), file.shape) << file.name;
    auto start = file.start;
    std::fill(start.begin(), start.end(), NAN);
    copy(s, loaded.view().reshape({-1}).slice(0, 0, std::ssize(start)),
         host_view(start.data(), {start.size()}));
    EXPECT_EQ(start, file.start) << file.name;
  }
  EXPECT_REFUSED(load_npy(s, sample_file("npy/py2_object.npy")), type_error, "an object array");
  EXPECT_REFUSED(load_npy(s, sample_file("npy/structured.npy")), type_error, "a structured array");
  EXPECT_REFUSED(load_npy(s, sample_file("npy/unicode.npy")), type_error, "a string array");
  EXPECT_REFUSED(load_npy(s, sample_file("npy/concatenated_shapes.npy")), io_error,
                 "more than one");
}

struct Files : testing::Test {
  stream s{device::cpu()};
  scratch_folder folder;
  any_const_view abc = host_view("abc", {3});
};

TEST_F(Files, RawDataMustFitItsShape) {
  const auto path = folder.write("in.raw", "##aabbccddeeff");
  const auto loaded = load_raw(s, path, dtype::int16, {-1, 2}, 2);
  EXPECT_EQ(loaded.shape(), (dims{3, 2}));
  EXPECT_EQ(contents(loaded), "aabbccddeeff");
  EXPECT_REFUSED(load_raw(s, path, dtype::int16, {3, 2}), io_error, "14 bytes", "needs 12");
  EXPECT_REFUSED(load_raw(s, path, dtype::int16, {-1, 2}), io_error, "14 bytes", "multiple of 4");
  EXPECT_REFUSED(load_raw(s, path, dtype::uint8, {-1}, 15), io_error, "offset 15");
  EXPECT_REFUSED(load_raw(s, path, dtype::uint8, {-1}, -1), io_error, "offset -1");
  EXPECT_REFUSED(load_raw(s, path, dtype::uint8, {-1, -1}), shape_error, "(-1, -1)");
  EXPECT_REFUSED(load_raw(s, path, dtype::uint8, {-1, 0}), shape_error, "(-1, 0)");
  EXPECT_REFUSED(load_raw(s, path, dtype::int64, {INT64_MAX}), shape_error, "overflows");
}

TEST_F(Files, AnUnusablePathIsNamedWithItsCause) {
  EXPECT_REFUSED(load_npy(s, folder.path("absent")), io_error, "absent'", "No such file");
  EXPECT_REFUSED(load_npy(s, folder.path(".")), io_error, "not a regular file");
  EXPECT_REFUSED(save_npy(s, abc, folder.path("no/out")), io_error, "no/out'", "No such file");
  EXPECT_REFUSED(save_npy(s, abc, folder.path(".")), io_error, "Is a directory");
}

TEST_F(Files, TheHeaderIsWrittenAsNumPyWritesIt) {
  const float values[] = {1, 2};
  save_npy(s, host_view(values, {2}), folder.path("out.npy"));
  std::string text = "{'descr': '<f4', 'fortran_order': False, 'shape': (2,), }";
  text.resize(117, ' ');
  EXPECT_EQ(read_file(folder.path("out.npy")), npy_bytes(text + '\n', packed<float>({1, 2})));
}

TEST_F(Files, AFailedWriteLeavesTheOldFileAndNothingElse) {
  const auto path = folder.write("out.npy", "old");
  const auto long_array = abc.broadcast({1000, 3});
  EXPECT_REFUSED((file_size_limit{1000}, save_npy(s, long_array, path)), io_error, "too large");
  EXPECT_EQ(read_file(path), "old");
  EXPECT_EQ(folder.names(), std::vector<std::string>{"out.npy"});
}

TEST_F(Files, ReplacingAFileKeepsItsPermissionsAndItsLinks) {
  const auto path = folder.write("private", "old");
  const auto owner_only = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(path, owner_only);
  fs::create_symlink("private", folder.path("link"));
  save_raw(s, abc, folder.path("link"));
  EXPECT_TRUE(fs::is_symlink(folder.path("link")));
  EXPECT_EQ(read_file(path), "abc");
  EXPECT_EQ(fs::status(path).permissions(), owner_only);
}

TEST_F(Files, APipeIsWrittenAndNotReplaced) {
  const auto path = folder.path("pipe");
  ASSERT_EQ(mkfifo(path.c_str(), 0600), 0);
  const int reader = ::open(path.c_str(), O_RDONLY | O_NONBLOCK);
  save_raw(s, abc, path);
  char received[8] = {};
  EXPECT_EQ(read(reader, received, 7), 3);
  close(reader);
  EXPECT_STREQ(received, "abc");
  EXPECT_TRUE(fs::is_fifo(path));
}

TEST_F(Files, ADescriptorIsWrittenFromWhereItIsAndNotReplaced) {
  for (const int flags : {O_APPEND, 0}) {
    const auto path = folder.write("log", "old ");
    const int number = ::open(path.c_str(), O_WRONLY | flags);
    if (flags == 0) lseek(number, 0, SEEK_END);
    const std::string link = folder.path("link" + std::to_string(flags));
    fs::create_symlink("/proc/self/fd/" + std::to_string(number), link);
    save_raw(s, abc, link);
    save_raw(s, abc, "/dev/fd/" + std::to_string(number));
    EXPECT_EQ(write(number, ".", 1), 1);
    close(number);
    EXPECT_EQ(read_file(path), "old abcabc.");
  }
}

}  // namespace
}  // namespace restride::test
