#include "support/files.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>

namespace restride::test {
namespace {

namespace fs = std::filesystem;

std::uint64_t exchange_file_size_limit(std::uint64_t bytes) {
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  const std::uint64_t previous = limit.rlim_cur;
  limit.rlim_cur = bytes;
  setrlimit(RLIMIT_FSIZE, &limit);
  return previous;
}

std::string sample_folder() {
  const char* folder = std::getenv("RESTRIDE_TEST_DATA");
  return folder != nullptr ? folder : "";
}

}  // namespace

scratch_folder::scratch_folder() : root_{fs::temp_directory_path() / "restride-test-XXXXXX"} {
  if (mkdtemp(root_.data()) == nullptr) throw std::runtime_error{"cannot create " + root_};
}

scratch_folder::~scratch_folder() {
  std::error_code ignored;
  fs::remove_all(root_, ignored);
}

std::string scratch_folder::path(std::string_view name) const {
  return fs::path{root_} / name;
}

std::string scratch_folder::write(std::string_view name, std::string_view contents) {
  std::ofstream{path(name), std::ios::binary} << contents;
  return path(name);
}

std::vector<std::string> scratch_folder::names() const {
  std::vector<std::string> found;
  for (const auto& entry : fs::directory_iterator{root_}) found.push_back(entry.path().filename());
  std::sort(found.begin(), found.end());
  return found;
}

file_size_limit::file_size_limit(std::uint64_t limit)
    : previous_limit_{exchange_file_size_limit(limit)},
      // A handler, unlike SIG_IGN, is not passed on: a child must cope with the signal itself.
      previous_handler_{std::signal(SIGXFSZ, [](int) {})} {}

file_size_limit::~file_size_limit() {
  exchange_file_size_limit(previous_limit_);
  std::signal(SIGXFSZ, previous_handler_);
}

std::string read_file(const std::string& path) {
  const std::ifstream file{path, std::ios::binary};
  if (!file) throw std::runtime_error{"cannot read " + path};
  std::ostringstream contents;
  contents << file.rdbuf();
  return contents.str();
}

std::string npy_bytes(std::string_view header, std::string_view elements, int major) {
  std::string contents = "\x93NUMPY";
  contents += {static_cast<char>(major), 0};
  contents.append(packed<std::uint64_t>({header.size()}), 0, major == 1 ? 2 : 4);
  return contents.append(header).append(elements);
}

bool has_sample_files() {
  return !sample_folder().empty();
}

std::string sample_file(std::string_view relative_path) {
  return fs::path{sample_folder()} / relative_path;
}

}  // namespace restride::test
