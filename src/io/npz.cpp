// A .npz file is a zip archive of .npy files. No size that the archive states is trusted.

#include <zip.h>

#include <algorithm>
#include <mutex>
#include <vector>

#include <fmt/core.h>

#include <restride/error.hpp>
#include <restride/threads.hpp>

#include "formats.hpp"

namespace restride::detail::io {
namespace {

using member_handle = std::unique_ptr<zip_file_t, decltype(&zip_fclose)>;

/// The format's own limit: 258 bytes from two bits.
constexpr std::uint64_t best_deflate_ratio = 1032;
constexpr std::int64_t piece_bytes = 256 << 10;

/// libzip reads the file through this, which so learns where a member's bytes lie.
class zip_archive {
 public:
  explicit zip_archive(std::shared_ptr<const input_file> opened) : file{std::move(opened)} {
    zip_error_t problem;
    zip_error_init(&problem);
    zip_source_t* const source = zip_source_function_create(serve, this, &problem);
    if (source != nullptr) handle_ = zip_open_from_source(source, ZIP_RDONLY, &problem);
    if (handle_ != nullptr) return;
    zip_source_free(source);
    const std::string cause = zip_error_strerror(&problem);
    zip_error_fini(&problem);
    throw io_error{
        fmt::format("{} is a damaged or truncated archive (.npz): {}", file->subject(), cause)};
  }
  zip_archive(const zip_archive&) = delete;
  zip_archive& operator=(const zip_archive&) = delete;
  ~zip_archive() { zip_discard(handle_); }

  [[nodiscard]] zip_t* get() const { return handle_; }

  std::shared_ptr<const input_file> file;
  std::mutex mutex;  ///< For the handle, and those of all members.
  std::int64_t last_read = 0;

 private:
  static zip_int64_t serve(void* self, void* data, zip_uint64_t size, zip_source_cmd_t command) {
    return static_cast<zip_archive*>(self)->answer(data, size, command);
  }

  zip_int64_t answer(void* data, zip_uint64_t size, zip_source_cmd_t command) noexcept {
    switch (command) {
      case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_SEEKABLE;
      case ZIP_SOURCE_STAT:
        zip_stat_init(static_cast<zip_stat_t*>(data));
        static_cast<zip_stat_t*>(data)->size = file->size();
        static_cast<zip_stat_t*>(data)->valid = ZIP_STAT_SIZE;
        return sizeof(zip_stat_t);
      case ZIP_SOURCE_SEEK: {
        const auto place =
            zip_source_seek_compute_offset(position_, file->size(), data, size, &problem_);
        if (place >= 0) position_ = place;
        return place < 0 ? -1 : 0;
      }
      case ZIP_SOURCE_TELL:
        return position_;
      case ZIP_SOURCE_READ:
        return read_next(data, static_cast<std::int64_t>(
                                   std::min<zip_uint64_t>(size, file->size() - position_)));
      case ZIP_SOURCE_ERROR:
        return zip_error_to_data(&problem_, data, size);
      default:
        return 0;
    }
  }

  zip_int64_t read_next(void* data, std::int64_t count) noexcept {
    try {
      file->read(position_, data, count);
    } catch (const std::exception&) {
      zip_error_set(&problem_, ZIP_ER_READ, EIO);
      return -1;
    }
    last_read = std::exchange(position_, position_ + count);
    return count;
  }

  zip_t* handle_ = nullptr;
  std::int64_t position_ = 0;
  zip_error_t problem_{};
};

std::string_view without_ending(std::string_view name) {
  return has_npy_ending(name) ? name.substr(0, name.size() - 4) : name;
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

/// A member, read in order. To go back it starts again. Reaching its end checks its length and its
/// checksum.
class member_source final : public byte_source {
 public:
  member_source(std::string subject, std::shared_ptr<zip_archive> archive, const zip_stat_t& entry)
      : byte_source{std::move(subject)}, archive_{std::move(archive)}, entry_{entry} {}
  member_source(const member_source&) = delete;
  member_source& operator=(const member_source&) = delete;
  ~member_source() override { close(); }

  [[nodiscard]] std::int64_t size() const noexcept override {
    return static_cast<std::int64_t>(entry_.size);
  }

  void read(std::int64_t offset, void* bytes, std::int64_t count) const override {
    const std::scoped_lock lock{archive_->mutex};
    if (!member_ || offset < position_) restart();
    std::string skipped;
    while (position_ < offset) {
      skipped.resize(std::min(piece_bytes, offset - position_));
      read_next(skipped.data(), std::ssize(skipped));
    }
    read_next(static_cast<char*>(bytes), count);
    if (char extra = 0; position_ == size() && read_some(&extra, 1) != 0)
      throw io_error{fmt::format("{} is longer than the {} bytes it claims", subject(), size())};
  }

  void require_unchanged() const override { archive_->file->require_unchanged(); }

  void verify() const {
    std::string piece;
    for (std::int64_t at = 0; at < size(); at += piece_bytes) {
      interruption_check::run_if_due();
      piece.resize(std::min(piece_bytes, size() - at));
      read(at, piece.data(), std::ssize(piece));
    }
    close();
  }

  /// Where the archive has its first byte, if it is not deflated.
  [[nodiscard]] std::int64_t place() const {
    const std::scoped_lock lock{archive_->mutex};
    restart();
    char first = 0;
    read_next(&first, 1);
    return archive_->last_read;
  }

  /// An open member holds tens of kilobytes.
  void close() const {
    const std::scoped_lock lock{archive_->mutex};
    member_.reset();
  }

 private:
  [[noreturn]] void fail(const std::string& cause) const {
    member_.reset();
    require_unchanged();
    throw io_error{fmt::format("{} cannot be read: {}", subject(), cause)};
  }

  void restart() const {
    member_.reset(zip_fopen_index(archive_->get(), entry_.index, 0));
    if (!member_) fail(zip_strerror(archive_->get()));
    position_ = 0;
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

  std::shared_ptr<zip_archive> archive_;
  zip_stat_t entry_;
  mutable member_handle member_{nullptr, zip_fclose};
  mutable std::int64_t position_ = 0;
};

stored_array open_zipped(const std::shared_ptr<zip_archive>& archive, const zip_stat_t& entry,
                         std::optional<dtype> wanted) {
  const input_file& file = *archive->file;
  const std::string subject =
      fmt::format("{}, member '{}',", file.subject(), printable(without_ending(entry.name)));
  require_possible_size(entry, subject, file.size());
  const auto source = std::make_shared<member_source>(subject, archive, entry);
  stored_array stored = open_npy(source, wanted);
  stored.format = file_format::npz;
  stored.is_packed = entry.comp_method != ZIP_CM_STORE;
  if (!stored.is_packed) {
    const std::int64_t first = source->place();
    if (first + source->size() > file.size() ||
        file.read_up_to(first, stored.offset) != source->read_up_to(0, stored.offset))
      throw io_error{subject + " is not where the archive says"};
    stored.bytes = archive->file;
    stored.offset += first;
    stored.verify = [source] { source->verify(); };
  }
  source->close();
  file.require_unchanged();
  return stored;
}

}  // namespace

bool starts_as_zip(const byte_source& file) {
  const std::string start = file.read_up_to(0, 4);
  return start == "PK\3\4" || start == "PK\5\6";
}

file_contents open_npz(const std::shared_ptr<const input_file>& file, std::optional<dtype> wanted) {
  const auto archive = std::make_shared<zip_archive>(file);
  file_contents contents{file->subject(), file_format::npz};
  for (zip_int64_t index = 0; index < zip_get_num_entries(archive->get(), 0); ++index) {
    zip_stat_t entry;
    if (zip_stat_index(archive->get(), index, 0, &entry) != 0)
      throw io_error{
          fmt::format("{} is damaged: {}", file->subject(), zip_strerror(archive->get()))};
    const std::string_view name = entry.name;
    if (name == "[Content_Types].xml" || name == "META-INF/manifest.xml")
      throw io_error{file->subject() +
                     " is a spreadsheet or other document; save its numbers as CSV"};
    if (name.ends_with("/data.pkl")) {
      throw io_error{
          file->subject() +
          " is a pickle of PyTorch's; read it with torch.load, and save it as safetensors"};
    }
    if (name.ends_with('/') || name.starts_with("__MACOSX/")) continue;
    contents.members.push_back(
        {std::string{without_ending(name)}, [=] { return open_zipped(archive, entry, wanted); }});
  }
  return contents;
}

}  // namespace restride::detail::io
