// A .npz file is a zip archive of .npy files. No size that the archive states is trusted.

#include <fcntl.h>
#include <unistd.h>
#include <zip.h>

#include <cstdio>
#include <mutex>
#include <vector>

#include <fmt/core.h>

#include <restride/error.hpp>

#include "formats.hpp"

namespace restride::detail::io {
namespace {

using archive_handle = std::unique_ptr<zip_t, decltype(&zip_discard)>;
using member_handle = std::unique_ptr<zip_file_t, decltype(&zip_fclose)>;

/// The format's own limit: 258 bytes from two bits.
constexpr std::uint64_t best_deflate_ratio = 1032;
constexpr std::int64_t piece_bytes = 256 << 10;

archive_handle open_archive(const input_file& file) {
  const int copy = ::fcntl(file.number(), F_DUPFD_CLOEXEC, 0);
  int code = 0;
  archive_handle archive{zip_fdopen(copy, 0, &code), zip_discard};
  if (archive) return archive;
  zip_error_t problem;
  zip_error_init_with_code(&problem, code);
  const std::string cause = zip_error_strerror(&problem);
  zip_error_fini(&problem);
  ::close(copy);
  throw io_error{
      fmt::format("{} is a damaged or truncated archive (.npz): {}", file.subject(), cause)};
}

std::string_view without_ending(std::string_view name) {
  return has_npy_ending(name) ? name.substr(0, name.size() - 4) : name;
}

zip_stat_t choose_member(zip_t* archive, const std::string& subject,
                         const std::optional<std::string>& wanted) {
  constexpr int most_names_shown = 20;
  std::vector<zip_stat_t> matches;
  std::string names;
  int count = 0;
  for (zip_int64_t index = 0; index < zip_get_num_entries(archive, 0); ++index) {
    zip_stat_t entry;
    if (zip_stat_index(archive, index, 0, &entry) != 0) {
      throw io_error{fmt::format("{} is damaged: {}", subject, zip_strerror(archive))};
    }
    const std::string_view name = entry.name;
    if (name == "[Content_Types].xml" || name == "META-INF/manifest.xml") {
      throw io_error{subject + " is a spreadsheet or other document; save its numbers as CSV"};
    }
    if (name.ends_with('/') || name.starts_with("__MACOSX/")) continue;
    if (!wanted || name == *wanted || without_ending(name) == *wanted) matches.push_back(entry);
    if (++count <= most_names_shown) {
      names += fmt::format("{}'{}'", count == 1 ? "" : ", ", printable(without_ending(name)));
    }
  }
  if (matches.size() == 1) return matches.front();
  if (count == 0) throw io_error{subject + " is an archive with no arrays"};
  if (count > most_names_shown) names += ", ...";
  if (!wanted) {
    throw io_error{fmt::format("{} holds {} arrays: {}", subject, count, names),
                   "name one with `member`"};
  }
  throw io_error{fmt::format("{} has {} member '{}'; it holds {}", subject,
                             matches.empty() ? "no" : "more than one", *wanted, names)};
}

void require_possible_size(const zip_stat_t& entry, const std::string& subject,
                           std::int64_t archive_bytes) {
  const bool is_stored = entry.comp_method == ZIP_CM_STORE;
  if (!is_stored && entry.comp_method != ZIP_CM_DEFLATE) {
    throw io_error{fmt::format("{} has compression method {}; only stored and deflated are read",
                               subject, entry.comp_method)};
  }
  if (entry.comp_size <= static_cast<std::uint64_t>(archive_bytes) &&
      (is_stored ? entry.size == entry.comp_size
                 : entry.size / best_deflate_ratio <= entry.comp_size)) {
    return;
  }
  throw io_error{
      fmt::format("{} claims an impossible size: {} bytes, {} in {}, in an archive of {}", subject,
                  entry.size, is_stored ? "stored" : "deflated", entry.comp_size, archive_bytes)};
}

/// A member, read in place. A deflated one goes back by starting again, so that is for headers
/// only.
class member_source final : public byte_source {
 public:
  member_source(std::string subject, std::shared_ptr<const input_file> file, archive_handle archive,
                const zip_stat_t& entry)
      : byte_source{std::move(subject)},
        file_{std::move(file)},
        archive_{std::move(archive)},
        entry_{entry} {
    restart();
  }

  [[nodiscard]] std::int64_t size() const noexcept override {
    return static_cast<std::int64_t>(entry_.size);
  }

  void read(std::int64_t offset, void* bytes, std::int64_t count) const override {
    const std::scoped_lock lock{mutex_};
    seek(offset);
    read_next(static_cast<char*>(bytes), count);
  }

  void require_unchanged() const override { file_->require_unchanged(); }

  /// Reads it all, which checks its length and its checksum, into `unpacked` if there is one.
  void verify(spool* unpacked) {
    restart();
    pass_over(size(), unpacked);
    char extra = 0;
    if (read_some(&extra, 1) == 0) return;
    throw io_error{fmt::format("{} is longer than the {} bytes it claims", subject(), size())};
  }

 private:
  [[noreturn]] void fail(const char* cause) const {
    throw io_error{fmt::format("{} cannot be read: {}", subject(), cause)};
  }

  void restart() const {
    member_.reset(zip_fopen_index(archive_.get(), entry_.index, 0));
    if (!member_) fail(zip_strerror(archive_.get()));
    position_ = 0;
  }

  void seek(std::int64_t offset) const {
    if (offset == position_) return;
    if (entry_.comp_method == ZIP_CM_STORE) {
      if (zip_fseek(member_.get(), offset, SEEK_SET) != 0) fail(zip_file_strerror(member_.get()));
      position_ = offset;
      return;
    }
    if (offset < position_) restart();
    pass_over(offset, nullptr);
  }

  void pass_over(std::int64_t end, spool* kept) const {
    std::string piece;
    while (position_ < end) {
      piece.resize(std::min(piece_bytes, end - position_));
      read_next(piece.data(), std::ssize(piece));
      if (kept != nullptr) kept->append(piece);
    }
  }

  std::int64_t read_some(char* bytes, std::int64_t count) const {
    const auto got = zip_fread(member_.get(), bytes, count);
    if (got < 0) fail(zip_file_strerror(member_.get()));
    position_ += got;
    return got;
  }

  void read_next(char* bytes, std::int64_t count) const {
    for (std::int64_t done = 0; done < count;) {
      const auto got = read_some(bytes + done, count - done);
      if (got == 0) {
        throw io_error{
            fmt::format("{} claims {} bytes, but ends after {}", subject(), size(), position_)};
      }
      done += got;
    }
  }

  std::shared_ptr<const input_file> file_;
  archive_handle archive_;
  zip_stat_t entry_;
  mutable std::mutex mutex_;
  mutable member_handle member_{nullptr, zip_fclose};
  mutable std::int64_t position_ = 0;
};

}  // namespace

bool starts_as_zip(const byte_source& file) {
  const std::string start = file.read_up_to(0, 4);
  return start == "PK\3\4" || start == "PK\5\6";
}

stored_array open_npz(const std::shared_ptr<const input_file>& file,
                      const std::optional<std::string>& member, std::optional<dtype> wanted) {
  archive_handle archive = open_archive(*file);
  const zip_stat_t entry = choose_member(archive.get(), file->subject(), member);
  const std::string subject =
      fmt::format("{}, member '{}',", file->subject(), printable(without_ending(entry.name)));
  require_possible_size(entry, subject, file->size());

  const auto source = std::make_shared<member_source>(subject, file, std::move(archive), entry);
  stored_array stored = open_npy(source, wanted);
  stored.format = file_format::npz;
  if (entry.comp_method == ZIP_CM_STORE) {
    source->verify(nullptr);
  } else {
    const auto unpacked = std::make_shared<spool>(subject);
    source->verify(unpacked.get());
    stored.bytes = unpacked;
  }
  file->require_unchanged();
  return stored;
}

}  // namespace restride::detail::io
