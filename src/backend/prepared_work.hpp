#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "backend/backend.hpp"
#include "plan/common/bindings.hpp"
#include "platform/heap_bytes.hpp"

namespace restride::detail {

/// Remembers, for one set of values, the tables that work has made of them on its device.
class value_tables {
 public:
  /// `make` gives the table and its size.
  template <class Make>
  const void* find(std::uint64_t work, const Make& make) {
    const std::lock_guard lock{mutex_};
    if (const auto found = tables_.find(work); found != tables_.end()) return found->second.get();
    auto [table, size] = make();
    bytes_ += size;
    return tables_.emplace(work, std::move(table)).first->second.get();
  }

  [[nodiscard]] std::size_t bytes() const noexcept { return bytes_; }

 private:
  std::mutex mutex_;
  std::map<std::uint64_t, resource> tables_;
  std::atomic<std::size_t> bytes_{0};
};

/// One run of prepared work.
struct work_call : bindings {
  std::string_view operation;  ///< The name that errors start with.
  stream_backend* queue;
  bool is_captured = false;
  value_tables* values = nullptr;  ///< Null if the work tabulates nothing.
  /// What a graph needs besides the work and its values. Only a captured call has this.
  std::vector<resource>* for_graph = nullptr;
  std::span<const memory> blocks{};  ///< Of the operands, if any is in a file.

  [[nodiscard]] const mapped_file* file_of(std::int64_t operand) const {
    return blocks.empty() ? nullptr : blocks[operand].file;
  }

  /// The same call for one step of larger work.
  [[nodiscard]] work_call step(stream_backend& on, std::span<const address> its_operands) const {
    work_call part = *this;
    part.queue = &on;
    part.operands = its_operands;
    part.blocks = {};
    return part;
  }
};

/// Any operation, ready to run on any arrays of the planned layouts. Only `submit` runs it.
class prepared_work : public interface {
 public:
  virtual void run(const work_call& call) const = 0;
  /// Makes its tables of these values ahead of time, so that no run allocates.
  virtual void load_values(const bindings& /*run*/, value_tables& /*tables*/) const {}
  [[nodiscard]] virtual std::string describe() const = 0;
  /// All of its memory, on the host and the device, itself included.
  [[nodiscard]] virtual std::size_t held_bytes() const = 0;

  const std::uint64_t id = next_id_++;
  tabulated values = tabulated::nothing;
  bool holds_device_memory = false;  ///< If so, it must outlive the work that it queues.
  bool is_on_host = false;           ///< It finishes before `run` returns, and uses no stream.

 private:
  static inline std::atomic<std::uint64_t> next_id_{1};
};

}  // namespace restride::detail
