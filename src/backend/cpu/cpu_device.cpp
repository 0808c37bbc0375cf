#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <thread>

#include <fmt/core.h>
#include <restride/error.hpp>

#include "backend/backend.hpp"
#include "backend/cpu/tiled_copy.hpp"
#include "platform/pages.hpp"

namespace restride::detail {
namespace {

std::string processor_name() {
  std::ifstream description{"/proc/cpuinfo"};
  for (std::string line; std::getline(description, line);) {
    const std::size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "CPU";
}

device_info describe_processor() {
  const std::int64_t memory_bytes = std::int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  return {
      .name = processor_name(),
      .platform = "host",
      .memory_bytes = memory_bytes,
      .max_allocation_bytes = memory_bytes,
      .row_alignment = cpu::line_bytes,
      .compute_units = static_cast<int>(std::max(1U, std::thread::hardware_concurrency())),
  };
}

void* allocate_host(std::int64_t bytes, const device_info& info) {
  const bool is_large = bytes >= 2 * huge_page_bytes;
  const std::int64_t alignment = is_large ? huge_page_bytes : cpu::line_bytes;
  // The limit comes first: overcommit would grant too much, and sanitizers abort on it.
  void* block = nullptr;
  if (bytes > info.max_allocation_bytes || posix_memalign(&block, alignment, bytes) != 0) {
    throw memory_error{fmt::format("allocate: not enough memory for {} bytes on cpu, which has {}",
                                   bytes, info.memory_bytes)};
  }
#ifdef MADV_HUGEPAGE
  // A tile touches hundreds of small pages, and each costs a miss of the TLB. It is only advice.
  if (is_large) madvise(block, bytes, MADV_HUGEPAGE);
#endif
  return block;
}

class cpu_event final : public event_backend {
 public:
  [[nodiscard]] device where() const noexcept override { return device::cpu(); }
  [[nodiscard]] bool ready() const override { return true; }
  void synchronize() const override {}
  [[nodiscard]] double seconds_since(const event_backend& start) const override {
    return std::chrono::duration<double>{time_ - static_cast<const cpu_event&>(start).time_}
        .count();
  }

 private:
  std::chrono::steady_clock::time_point time_ = std::chrono::steady_clock::now();
};

/// Each call finishes before it returns, so there is never anything to wait for.
class cpu_stream final : public stream_backend {
 public:
  explicit cpu_stream(device_backend& owner) : owner_{&owner} {}

  [[nodiscard]] device_backend& owner() const noexcept override { return *owner_; }
  void synchronize() override {}
  std::shared_ptr<event_backend> record() override { return std::make_shared<cpu_event>(); }
  void wait(const event_backend& /*done*/) override {}

  void* allocate(std::int64_t bytes) override { return allocate_host(bytes, owner_->info()); }
  void deallocate(void* base) noexcept override { std::free(base); }
  void zero(address begin, std::int64_t bytes) override { std::memset(begin.pointer(), 0, bytes); }

  void copy_bytes(address source, address destination, std::int64_t bytes) override {
    cpu::copy_bytes(source.pointer(), destination.pointer(), bytes);
  }
  void upload(const void* source, address destination, std::int64_t bytes) override {
    std::memcpy(destination.pointer(), source, bytes);
  }
  void download(address source, void* destination, std::int64_t bytes) override {
    std::memcpy(destination, source.pointer(), bytes);
  }

 private:
  device_backend* owner_;
};

class cpu_device final : public device_backend {
 public:
  [[nodiscard]] device where() const noexcept override { return device::cpu(); }
  [[nodiscard]] const device_info& info() const noexcept override { return info_; }
  std::shared_ptr<stream_backend> make_stream() override {
    return std::make_shared<cpu_stream>(*this);
  }
  std::shared_ptr<void> allocate_pinned(std::int64_t bytes) override {
    return {allocate_host(bytes, info_), [](void* block) { std::free(block); }};
  }

 private:
  device_info info_ = describe_processor();
};

}  // namespace

const device_list& cpu_devices() {
  static const auto* const list = new device_list{{new cpu_device}, {}};
  return *list;
}

}  // namespace restride::detail
