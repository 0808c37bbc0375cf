#include "file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <optional>
#include <system_error>
#include <utility>

#include <fmt/core.h>

#include <restride/error.hpp>

#include "file_access.hpp"

namespace restride::detail::io {
namespace {

namespace fs = std::filesystem;

fs::path real_folder_of(const fs::path& path) {
  std::error_code unreachable;
  return fs::canonical(path.parent_path() / ".", unreachable);
}

/// Whether the path stands for a process's descriptor, as /dev/fd/1 and /proc/7/fd/1 do.
bool names_descriptor(const fs::path& path) {
  const fs::path folder = real_folder_of(path);
  return folder.filename() == "fd" && folder.native().starts_with("/proc/");
}

/// Renaming onto a symbolic link would replace the link, and leave its file stale. A descriptor's
/// link is not followed: whoever opened that file is still using it.
fs::path follow_links(fs::path path) {
  constexpr int most_links = 40;  // Linux's own limit
  for (int links = 0; links < most_links && !names_descriptor(path); ++links) {
    std::error_code not_a_link;
    const fs::path next = fs::read_symlink(path, not_a_link);
    if (not_a_link) break;
    path = path.parent_path() / next;
  }
  return path;
}

void read_fully(const descriptor& file, std::string_view subject, std::int64_t offset, char* bytes,
                std::int64_t count) {
  for (std::int64_t done = 0; done < count;) {
    const auto got = ::pread(file.get(), bytes + done, count - done, offset + done);
    if (got < 0 && errno != EINTR) throw_errno(subject, "read");
    if (got == 0) {
      throw io_error{fmt::format("{} shrank to {} bytes or fewer while it was being read", subject,
                                 offset + done)};
    }
    if (got > 0) done += got;
  }
}

/// With no offset, it appends. If it fails, `errno` says why.
bool write_fully(const descriptor& file, std::optional<std::int64_t> offset, const char* bytes,
                 std::int64_t count) {
  for (std::int64_t done = 0; done < count;) {
    const auto put = offset ? ::pwrite(file.get(), bytes + done, count - done, *offset + done)
                            : ::write(file.get(), bytes + done, count - done);
    if (put < 0 && errno != EINTR) return false;
    if (put > 0) done += put;
  }
  return true;
}

/// /var/tmp comes before /tmp, which is often memory.
fs::path temporary_folder() {
  const char* const chosen = std::getenv("TMPDIR");
  if (chosen != nullptr && *chosen != '\0') return chosen;
  return ::access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
}

std::string link_to(const descriptor& file) {
  return fmt::format("/proc/self/fd/{}", file.get());
}

}  // namespace

std::string subject_of(std::string_view operation, const fs::path& path) {
  return fmt::format("{}: '{}'", operation, path.string());
}

void throw_errno(std::string_view subject, std::string_view participle) {
  const int number = errno;
  const std::string cause = std::generic_category().message(number);
  throw io_error{fmt::format("{} cannot be {}: {}", subject, participle, cause), number};
}

descriptor::~descriptor() {
  if (number_ >= 0) ::close(number_);
}

bool descriptor::open(const fs::path& path, int flags) {
  number_ = ::open(path.c_str(), flags | O_CLOEXEC, 0666);
  return number_ >= 0;
}

bool descriptor::share(const fs::path& link) {
  const fs::path folder = real_folder_of(link);
  const bool is_own = folder == real_folder_of("/proc/self/fd/0") ||
                      folder == real_folder_of("/proc/thread-self/fd/0");
  if (!is_own) return open(link, O_WRONLY | O_APPEND);
  number_ = ::fcntl(std::stoi(link.filename()), F_DUPFD_CLOEXEC, 0);
  return number_ >= 0;
}

bool descriptor::open_temporary(const fs::path& folder) {
  std::string name = folder / "restride-XXXXXX";
  number_ = ::mkostemp(name.data(), O_CLOEXEC);
  return number_ >= 0 && ::unlink(name.c_str()) == 0;
}

bool descriptor::close() {
  return ::close(std::exchange(number_, -1)) == 0;
}

input_file::input_file(std::string_view operation, const fs::path& path)
    : byte_source{subject_of(operation, path)} {
  // Without O_NONBLOCK, opening a pipe would wait for a writer, only to be refused below.
  if (!file_.open(path, O_RDONLY | O_NONBLOCK) || ::fstat(file_.get(), &when_opened_) != 0) {
    throw_errno(subject(), "opened");
  }
  if (!S_ISREG(when_opened_.st_mode)) throw io_error{subject() + " is not a regular file"};
}

void input_file::read(std::int64_t offset, void* bytes, std::int64_t count) const {
  read_fully(file_, subject(), offset, static_cast<char*>(bytes), count);
}

void input_file::require_unchanged() const {
  struct stat now{};
  if (::fstat(file_.get(), &now) != 0) throw_errno(subject(), "read");
  const struct stat& then = when_opened_;
  const auto same = [](timespec a, timespec b) {
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
  };
  // A writer can set the time of its write back, but not that of the change. Replacing the file by
  // a rename moves the latter too, and leaves the bytes that are open here alone.
  if (now.st_size == then.st_size && same(now.st_mtim, then.st_mtim) &&
      (same(now.st_ctim, then.st_ctim) || now.st_nlink != then.st_nlink)) {
    return;
  }
  throw io_error{subject() + " was changed while it was being read"};
}

bool input_file::is_at(const fs::path& path) const {
  struct stat there{};
  return ::stat(path.c_str(), &there) == 0 && there.st_dev == when_opened_.st_dev &&
         there.st_ino == when_opened_.st_ino;
}

void spool::append(std::string_view bytes) {
  constexpr std::size_t most_in_memory = 1 << 20;
  latest_ += bytes;
  if (latest_.size() >= most_in_memory) move_to_file();
}

void spool::move_to_file() {
  const fs::path folder = temporary_folder();
  const std::string action = fmt::format("unpacked in '{}' (TMPDIR sets that)", folder.string());
  if ((in_file_ == 0 && !file_.open_temporary(folder)) ||
      !write_fully(file_, in_file_, latest_.data(), std::ssize(latest_))) {
    throw_errno(subject(), action);
  }
  in_file_ += std::ssize(latest_);
  latest_.clear();
}

void spool::map_at(std::byte* first) {
  if (in_file_ == 0) {
    if (::mprotect(first, latest_.size(), PROT_READ | PROT_WRITE) != 0)
      throw_errno(subject(), "mapped");
    latest_.copy(reinterpret_cast<char*>(first), latest_.size());
    return;
  }
  move_to_file();
  if (::mmap(first, in_file_, PROT_READ, MAP_SHARED | MAP_FIXED, file_.get(), 0) == MAP_FAILED)
    throw_errno(subject(), "mapped");
}

void spool::read(std::int64_t offset, void* bytes, std::int64_t count) const {
  auto* const first = static_cast<char*>(bytes);
  const std::int64_t from_file = std::clamp<std::int64_t>(in_file_ - offset, 0, count);
  read_fully(file_, subject(), offset, first, from_file);
  if (from_file == count) return;
  latest_.copy(first + from_file, count - from_file, offset + from_file - in_file_);
}

output_file::output_file(std::string_view operation, const fs::path& path, output_options options)
    : subject_{subject_of(operation, path)}, flushes_{options.flushes} {
  if (path.empty()) throw io_error{subject_ + " cannot be written: the name is empty"};
  struct stat old{};
  const bool exists = ::stat(path.c_str(), &old) == 0;
  if (!exists && errno != ENOENT) throw_errno(subject_, "written");
  if (exists && !S_ISREG(old.st_mode)) {
    if (!file_.open(path, O_WRONLY)) throw_errno(subject_, "written");
    return;
  }
  const fs::path target = options.follows_links ? follow_links(path) : path;
  if (exists && names_descriptor(target)) {
    if (!file_.share(target)) throw_errno(subject_, "written");
    return;
  }
  // A rename asks only the folder's permission, and so would replace a read-only file.
  if (exists && ::access(path.c_str(), W_OK) != 0) throw_errno(subject_, "written");
  target_ = target;
  create_draft();
  if (!exists || copy_access(target_, old, file_.get())) return;
  const int cause = errno;
  if (!draft_.empty()) ::unlink(draft_.c_str());
  errno = cause;
  throw_errno(subject_, "replaced by a file with the same owner, group and attributes");
}

output_file::~output_file() {
  if (!draft_.empty()) ::unlink(draft_.c_str());
}

void output_file::create_draft() {
  // A file with no name vanishes with its process, however that ends. Not every system has them.
  if (file_.open(target_.parent_path() / ".", O_WRONLY | O_TMPFILE)) {
    if (::access(link_to(file_).c_str(), F_OK) == 0) return;
    (void)file_.close();
  }
  name_draft([&](const fs::path& name) { return file_.open(name, O_WRONLY | O_CREAT | O_EXCL); });
}

void output_file::name_draft(const std::function<bool(const fs::path&)>& create) {
  static std::atomic<unsigned> drafts{0};
  while (draft_.empty()) {
    auto name = target_.parent_path() / fmt::format(".restride-{}-{}.part", ::getpid(), drafts++);
    if (create(name)) {
      draft_ = std::move(name);
    } else if (errno != EEXIST) {
      throw_errno(subject_, "written");
    }
  }
}

void output_file::reserve(std::int64_t bytes) {
  if (!is_seekable() || bytes == 0 || ::fallocate(file_.get(), 0, 0, bytes) == 0) return;
  if (errno == ENOSPC || errno == EDQUOT || errno == EFBIG) throw_errno(subject_, "written");
}

void output_file::write(std::int64_t offset, const void* bytes, std::int64_t count) {
  if (!is_seekable() && offset != last_end_) {
    throw io_error{fmt::format("{} cannot seek from byte {} to {}", subject_, last_end_, offset)};
  }
  const auto at = is_seekable() ? std::optional{offset} : std::nullopt;
  if (!write_fully(file_, at, static_cast<const char*>(bytes), count)) {
    throw_errno(subject_, "written");
  }
  if (!at) last_end_ = offset + count;
  // Long runs start for the disk now, which leaves less for `commit` to wait for.
  constexpr std::int64_t long_run = 1 << 20;
  if (at && flushes_ && count >= long_run)
    ::sync_file_range(file_.get(), offset, count, SYNC_FILE_RANGE_WRITE);
}

void output_file::commit() {
  const bool replaces = !target_.empty();
  // The data must be on the disk before the name is, or a power cut could lose both files.
  if (replaces && flushes_ && ::fsync(file_.get()) != 0) throw_errno(subject_, "written");
  if (replaces) {
    const std::string link = link_to(file_);
    name_draft([&](const fs::path& name) {
      return ::linkat(AT_FDCWD, link.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
    });
  }
  if (!file_.close()) throw_errno(subject_, "written");
  if (replaces && ::rename(draft_.c_str(), target_.c_str()) != 0) throw_errno(subject_, "replaced");
  draft_.clear();
  if (replaces && flushes_) flush_folder(subject_, target_.parent_path());
}

// Until then, a power cut could bring an old file back. Some file systems cannot flush a folder,
// and nor can a user who may not read it.
void flush_folder(std::string_view subject, const fs::path& folder) {
  descriptor names;
  if (names.open(folder / ".", O_RDONLY | O_DIRECTORY) && ::fsync(names.get()) != 0 &&
      errno != EINVAL) {
    throw_errno(subject, "flushed to the disk");
  }
}

}  // namespace restride::detail::io
