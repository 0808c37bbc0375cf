#include "file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <system_error>
#include <utility>

#include <fmt/core.h>

#include <restride/error.hpp>

namespace restride::io {
namespace {

namespace fs = std::filesystem;

std::string subject_of(std::string_view operation, const fs::path& path) {
  return fmt::format("{}: '{}'", operation, path.string());
}

[[noreturn]] void throw_errno(std::string_view subject, std::string_view participle) {
  const std::string cause = std::generic_category().message(errno);
  throw io_error{fmt::format("{} cannot be {}: {}", subject, participle, cause)};
}

/// Renaming onto a symbolic link would replace the link, and leave its file stale.
fs::path follow_links(fs::path path) {
  constexpr int most_links = 40;  // Linux's own limit
  for (int links = 0; links < most_links; ++links) {
    std::error_code not_a_link;
    const fs::path next = fs::read_symlink(path, not_a_link);
    if (not_a_link) break;
    path = path.parent_path() / next;
  }
  return path;
}

}  // namespace

descriptor::~descriptor() {
  if (number_ >= 0) ::close(number_);
}

bool descriptor::open(const fs::path& path, int flags) {
  number_ = ::open(path.c_str(), flags | O_CLOEXEC, 0666);
  return number_ >= 0;
}

bool descriptor::close() {
  return ::close(std::exchange(number_, -1)) == 0;
}

input_file::input_file(std::string_view operation, const fs::path& path)
    : subject_{subject_of(operation, path)} {
  struct stat status{};
  // Without O_NONBLOCK, opening a pipe would wait for a writer, only to be refused below.
  if (!file_.open(path, O_RDONLY | O_NONBLOCK) || ::fstat(file_.get(), &status) != 0) {
    throw_errno(subject_, "opened");
  }
  if (!S_ISREG(status.st_mode)) throw io_error{subject_ + " is not a regular file"};
  size_ = status.st_size;
}

void input_file::read(std::int64_t offset, void* bytes, std::int64_t count) const {
  for (std::int64_t done = 0; done < count;) {
    const auto got =
        ::pread(file_.get(), static_cast<char*>(bytes) + done, count - done, offset + done);
    if (got < 0 && errno != EINTR) throw_errno(subject_, "read");
    if (got == 0) {
      throw io_error{fmt::format("{} shrank from {} to {} bytes while it was being read", subject_,
                                 size_, offset + done)};
    }
    if (got > 0) done += got;
  }
}

std::string input_file::read_up_to(std::int64_t offset, std::int64_t count) const {
  std::string bytes(std::clamp<std::int64_t>(size_ - offset, 0, count), '\0');
  read(offset, bytes.data(), std::ssize(bytes));
  return bytes;
}

output_file::output_file(std::string_view operation, const fs::path& path)
    : subject_{subject_of(operation, path)} {
  struct stat old{};
  const bool exists = ::stat(path.c_str(), &old) == 0;
  if (!exists && errno != ENOENT) throw_errno(subject_, "written");
  if (exists && !S_ISREG(old.st_mode)) {
    if (!file_.open(path, O_WRONLY)) throw_errno(subject_, "written");
    return;
  }
  // A rename asks only the folder's permission, and so would replace a read-only file.
  if (exists && ::access(path.c_str(), W_OK) != 0) throw_errno(subject_, "written");
  target_ = follow_links(path);
  create_draft();
  // Some file systems have no permissions to set, so a failure here is no reason to stop.
  if (exists) ::fchmod(file_.get(), old.st_mode & 0777);
}

output_file::~output_file() {
  if (!draft_.empty()) ::unlink(draft_.c_str());
}

void output_file::create_draft() {
  static std::atomic<unsigned> drafts{0};
  while (draft_.empty()) {
    auto name = target_.parent_path() / fmt::format(".restride-{}-{}.part", ::getpid(), drafts++);
    if (file_.open(name, O_WRONLY | O_CREAT | O_EXCL)) {
      draft_ = std::move(name);
    } else if (errno != EEXIST) {
      throw_errno(subject_, "written");
    }
  }
}

void output_file::write(const void* bytes, std::int64_t count) {
  for (std::int64_t done = 0; done < count;) {
    const auto put = ::write(file_.get(), static_cast<const char*>(bytes) + done, count - done);
    if (put < 0 && errno != EINTR) throw_errno(subject_, "written");
    if (put > 0) done += put;
  }
}

void output_file::commit() {
  const bool replaces = !draft_.empty();
  // The data must be on the disk before the name is, or a power cut could lose both files.
  if (replaces && ::fsync(file_.get()) != 0) throw_errno(subject_, "written");
  if (!file_.close()) throw_errno(subject_, "written");
  if (replaces && ::rename(draft_.c_str(), target_.c_str()) != 0) throw_errno(subject_, "replaced");
  draft_.clear();
}

}  // namespace restride::io
