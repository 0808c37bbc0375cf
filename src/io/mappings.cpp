#include "mappings.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <mutex>

#include <restride/detail/rehearsal.hpp>
#include <restride/error.hpp>
#include <restride/threads.hpp>

#include "backend/cpu/threads.hpp"
#include "bus_errors.hpp"
#include "plan/profile/files.hpp"
#include "platform/arithmetic.hpp"
#include "platform/pages.hpp"

namespace restride::detail::io {
namespace {

class address_range {
 public:
  /// With no file, the addresses are only reserved.
  address_range(const std::string& subject, std::int64_t bytes, int file = -1) {
    void* const first = file < 0 ? ::mmap(nullptr, bytes, PROT_NONE,
                                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)
                                 : ::mmap(nullptr, bytes, PROT_READ, MAP_SHARED, file, 0);
    if (first == MAP_FAILED) throw_errno(subject, "mapped");
    all = {static_cast<std::byte*>(first), static_cast<std::size_t>(bytes)};
  }
  address_range(const address_range&) = delete;
  address_range& operator=(const address_range&) = delete;
  ~address_range() { ::munmap(all.data(), all.size()); }

  std::span<std::byte> all;
};

/// One thread takes half as long to unmap pages as all threads took to copy short rows from them.
/// The page cache keeps the pages.
void drop_pages(std::span<std::byte> mapped) noexcept {
  constexpr std::int64_t piece = file_tuning::unmapped_piece_bytes;
  const interruption_check uninterrupted{[] {}};
  try {
    cpu::parallel_for(divide_up(std::ssize(mapped), piece), [&](std::int64_t i) {
      ::madvise(&mapped[i * piece], std::min(piece, std::ssize(mapped) - i * piece), MADV_DONTNEED);
    });
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): munmap drops the rest.
  }
}

/// Work that has to succeed once.
class first_use {
 public:
  template <class Work>
  void run(const Work& work) const {
    if (is_done_) return;
    const std::lock_guard lock{mutex_};
    if (!is_done_) work();
    is_done_ = true;
  }

 private:
  mutable std::mutex mutex_;
  mutable std::atomic<bool> is_done_{false};
};

}  // namespace

class file_mapping final : public mapped_file {
 public:
  explicit file_mapping(std::shared_ptr<const input_file> file)
      : file_{std::move(file)},
        addresses_{file_->subject(), file_->size(), file_->number()},
        watched_{addresses_.all} {}
  file_mapping(const file_mapping&) = delete;
  file_mapping& operator=(const file_mapping&) = delete;
  ~file_mapping() override {
    if (reads_far_ahead_) drop_pages(addresses_.all);
  }

  [[nodiscard]] std::byte* first() const { return addresses_.all.data(); }

  void begin_reading() const noexcept override { catch_bus_errors(); }
  void end_reading() const noexcept override { stop_catching_bus_errors(); }
  void require_unchanged() const override {
    file_->require_unchanged();
    if (watched_.has_faulted())
      throw io_error{file_->subject() + " could not be read: it shrank, or its disk failed"};
  }
  void read(std::span<const std::byte> mapped, std::byte* destination) const override {
    if (is_absent(&mapped.back())) {
      std::ranges::copy(mapped, destination);  // A fault reads further ahead than a system call.
    } else {
      file_->read(mapped.data() - first(), destination, std::ssize(mapped));
    }
  }
  void read_far_ahead() const noexcept override {
    if (!reads_far_ahead_ && !reads_far_ahead_.exchange(true))
      ::madvise(first(), addresses_.all.size(), MADV_HUGEPAGE);
  }

 private:
  std::shared_ptr<const input_file> file_;
  address_range addresses_;
  watched_range watched_;
  mutable std::atomic<bool> reads_far_ahead_{false};
};

namespace {

/// Part of a file, which has a checksum of its own.
class summed_array final : public mapped_file {
 public:
  summed_array(const file_mapping& file, const stored_array& stored)
      : file_{file},
        bytes_{stored.elements.size() * stored.elements.dtype().size()},
        verify_{stored.verify} {}

  void begin_reading() const noexcept override { file_.begin_reading(); }
  void end_reading() const noexcept override { file_.end_reading(); }
  void require_unchanged() const override { file_.require_unchanged(); }
  void verify_if_whole(std::int64_t bytes) const override {
    if (bytes >= bytes_ && !rehearsal::is_on()) verified_.run(verify_);
  }
  void read(std::span<const std::byte> mapped, std::byte* destination) const override {
    file_.read(mapped, destination);
  }
  void read_far_ahead() const noexcept override { file_.read_far_ahead(); }

 private:
  const file_mapping& file_;
  std::int64_t bytes_;
  std::function<void()> verify_;
  first_use verified_;
};

/// Deflated, big-endian or text. No other process can reach what it is unpacked into.
class unpacked_array final : public mapped_file {
 public:
  explicit unpacked_array(const stored_array& stored)
      : stored_{stored},
        addresses_{stored.bytes->subject(),
                   stored.elements.size() * stored.elements.dtype().size()} {}

  [[nodiscard]] std::byte* first() const { return addresses_.all.data(); }

  void unpack() const override {
    unpacked_.run([&] { io::unpack(stored_)->map_at(first()); });
  }
  void begin_reading() const noexcept override {}
  void end_reading() const noexcept override {}
  void require_unchanged() const override { stored_.bytes->require_unchanged(); }
  void read(std::span<const std::byte> mapped, std::byte* destination) const override {
    std::ranges::copy(mapped, destination);
  }

 private:
  stored_array stored_;
  address_range addresses_;
  first_use unpacked_;
};

}  // namespace

any_const_view mappings::view_of(const stored_array& stored) {
  memory block{.device = device::cpu()};
  if (stored.elements.size() == 0) return make_view<any_const_view>(block, stored.elements);
  const auto file = std::dynamic_pointer_cast<const input_file>(stored.bytes);
  if (file && !stored.big_endian) {
    std::shared_ptr<const file_mapping>& mapping = files_[file.get()];
    if (!mapping) mapping = std::make_shared<file_mapping>(file);
    block.base = mapping->first() + stored.offset;
    block.file = stored.verify
                     ? arrays_.emplace_back(std::make_unique<summed_array>(*mapping, stored)).get()
                     : mapping.get();
  } else {
    auto array = std::make_unique<unpacked_array>(stored);
    block.base = array->first();
    block.file = arrays_.emplace_back(std::move(array)).get();
  }
  return make_view<any_const_view>(block, stored.elements);
}

}  // namespace restride::detail::io
