#include <unistd.h>

#include <filesystem>
#include <fstream>

#include <restride/restride.hpp>

#include "backend/opencl_fixture.hpp"
#include "support/fresh_process.hpp"
#include "support/refusal.hpp"

namespace restride::test {
namespace {

namespace fs = std::filesystem;
using namespace detail::opencl;

constexpr std::string_view source = "__kernel void run(__global int* out) { *out = ANSWER; }";

struct opencl_programs : opencl_test {
  ~opencl_programs() override { fs::remove_all(folder); }

  /// Builds and runs the program, and says whether it came from the cache.
  bool loads(const binary_cache& cache, int answer = 42) {
    program built{gpu->own_context()->handle(), gpu->handle(), source,
                  "-DANSWER=" + std::to_string(answer), cache};
    array<int, 1> out{s, {1}};
    auto& queue = static_cast<opencl_stream&>(detail::access::backend(s));
    built.launch(queue.handle(), 1, 1,
                 std::array{argument::of(detail::memory_of(out.view()).base)});
    int result = 0;
    copy(s, out, host_view(&result, {1}));
    EXPECT_EQ(result, answer);
    return built.came_from_cache();
  }

  [[nodiscard]] std::vector<fs::path> files() const {
    return {fs::directory_iterator{folder}, fs::directory_iterator{}};
  }

  fs::path folder = fs::path{testing::TempDir()} / ("restride-cache-" + std::to_string(getpid()));
};

TEST_F(opencl_programs, a_program_is_compiled_once_and_then_loaded) {
  const binary_cache cache{folder};
  EXPECT_FALSE(loads(cache));
  EXPECT_TRUE(loads(cache));
  EXPECT_FALSE(loads(cache, 7));
  EXPECT_EQ(files().size(), 2U) << "one file for each, and no partial ones";
}

TEST_F(opencl_programs, a_damaged_file_costs_one_rebuild) {
  const binary_cache cache{folder};
  loads(cache);
  const fs::path file = files().at(0);
  const std::uintmax_t size = fs::file_size(file);
  std::fstream{file, std::ios::in | std::ios::out | std::ios::binary}.seekp(-9, std::ios::end)
      << "damage";
  EXPECT_FALSE(loads(cache));
  for (const std::uintmax_t shorter : {size - 100, std::uintmax_t{0}}) {
    fs::resize_file(file, shorter);
    EXPECT_FALSE(loads(cache));
  }
  EXPECT_TRUE(loads(cache));
}

TEST_F(opencl_programs, another_programs_file_is_not_used) {
  const binary_cache cache{folder};
  loads(cache, 1);
  const fs::path first = files().at(0);
  loads(cache, 2);
  const fs::path second = files().at(0) == first ? files().at(1) : files().at(0);
  fs::copy_file(first, second, fs::copy_options::overwrite_existing);
  EXPECT_FALSE(loads(cache, 2));
}

TEST_F(opencl_programs, a_cache_that_cannot_be_written_costs_only_time) {
  // Permissions do not stop root, but nobody can make a folder inside a file.
  std::ofstream{folder} << "a file";
  const binary_cache cache{folder / "inside"};
  EXPECT_FALSE(loads(cache));
  EXPECT_FALSE(loads(cache));
}

TEST_F(opencl_programs, a_failed_build_reports_the_compilers_log) {
  EXPECT_REFUSED((program{gpu->own_context()->handle(), gpu->handle(), source,
                          "-DANSWER=never_declared", binary_cache{folder}}),
                 device_error, "build:", "undeclared identifier");
}

TEST(opencl_cache_folder, follows_the_environment) {
  const auto folder_in_child = [] {
    const auto folder = [] { return binary_cache::from_environment().path_for("").parent_path(); };
    unsetenv("RESTRIDE_CACHE_DIR");
    setenv("HOME", "/home/someone", 1);
    setenv("XDG_CACHE_HOME", "relative", 1);
    std::cerr << folder().string() << ' ';
    setenv("XDG_CACHE_HOME", "/xdg", 1);
    std::cerr << folder().string() << ' ';
    setenv("RESTRIDE_CACHE_DIR", "/own", 1);
    std::cerr << folder().string();
    _exit(0);
  };
  RESTRIDE_DIE_IN_A_FRESH_PROCESS();
  EXPECT_EXIT(folder_in_child(), testing::ExitedWithCode(0),
              "/home/someone/.cache/restride /xdg/restride /own");
}

}  // namespace
}  // namespace restride::test
