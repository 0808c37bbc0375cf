#pragma once

// What the runtime needs of a kind of device. Everything here may be called from any thread.
// Failures are restride's typed errors, and what is `noexcept` swallows them.

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <restride/device.hpp>

#include "core/placement.hpp"

namespace restride::detail {

/// Anything that is freed with its last reference.
using resource = std::shared_ptr<const void>;

class interface {
 public:
  interface() = default;
  interface(const interface&) = delete;
  interface& operator=(const interface&) = delete;
  virtual ~interface() = default;
};

class event_backend : public interface {
 public:
  [[nodiscard]] virtual device where() const noexcept = 0;
  [[nodiscard]] virtual bool ready() const = 0;
  virtual void synchronize() const = 0;
  /// Both events are of one device, and have finished.
  [[nodiscard]] virtual double seconds_since(const event_backend& start) const = 0;
};

/// Follows the work of a stream or of a graph, for whatever must outlast it. It may outlive them.
class trail : public interface {
 public:
  /// A point after all the work so far, which is null if there is nothing to wait for. There is
  /// none yet while the stream is being captured, or while the graph exists.
  [[nodiscard]] virtual std::optional<std::shared_ptr<event_backend>> mark() = 0;
  /// Whether the stream or the graph may be gone.
  [[nodiscard]] virtual bool has_ended() const noexcept = 0;
};

/// The numbers are those that kernels write.
enum class index_fault : std::uint8_t { none, out_of_range, repeated, read_and_written };

class pinned_bus;
class stream_backend;

class device_backend : public interface {
 public:
  [[nodiscard]] virtual device where() const noexcept = 0;
  [[nodiscard]] virtual const device_info& info() const noexcept = 0;

  virtual std::shared_ptr<stream_backend> make_stream() = 0;

  /// Host memory, aligned to at least 64 bytes, that this device transfers asynchronously. It is
  /// freed with the last reference, so work on it must have finished by then.
  virtual std::shared_ptr<void> allocate_pinned(std::int64_t bytes) = 0;

  /// Outwaits the streams that restride cannot reach. False if it could not.
  [[nodiscard]] virtual bool wait_for_all_work() noexcept { return true; }

  /// Null unless the device can work on pinned host memory where it lies.
  virtual pinned_bus* bus() { return nullptr; }
};

class stream_backend : public interface {
 public:
  /// Never 0, and never used again.
  [[nodiscard]] std::uint64_t id() const noexcept { return id_; }
  [[nodiscard]] virtual device_backend& owner() const noexcept = 0;

  virtual void synchronize() = 0;
  virtual std::shared_ptr<event_backend> record() = 0;
  /// The same, for an event that is never timed. Timing holds a GPU's next transfer back.
  virtual std::shared_ptr<event_backend> record_untimed() { return record(); }
  /// `done` is of the same kind of device.
  virtual void wait(const event_backend& done) = 0;

  /// Whether work is being recorded into a graph, not run.
  [[nodiscard]] virtual bool is_capturing() const { return false; }
  /// Follows the work that has just been queued: the graph's, in a capture. Null on the CPU.
  virtual std::shared_ptr<trail> follow(bool /*is_captured*/) { return nullptr; }

  /// A handle that does not prolong the loan of a borrowed stream. Null for any other.
  virtual std::shared_ptr<stream_backend> lasting_handle() { return nullptr; }
  /// Whether a borrowed stream's owner may have destroyed it. Only `deallocate` is then safe.
  [[nodiscard]] virtual bool may_be_gone() const noexcept { return false; }

  /// What the finished work has met since this was last asked.
  virtual index_fault take_index_fault() { return index_fault::none; }

  /// At least one byte, aligned to `row_alignment`, and usable in this stream's order.
  virtual void* allocate(std::int64_t bytes) = 0;
  /// Frees after the work queued so far.
  virtual void deallocate(void* base) noexcept = 0;

  virtual void zero(address begin, std::int64_t bytes) = 0;
  virtual void copy_bytes(address source, address destination, std::int64_t bytes) = 0;

  /// Asynchronous: the host memory must be left alone until the stream has passed this point.
  virtual void upload(const void* source, address destination, std::int64_t bytes) = 0;
  virtual void download(address source, void* destination, std::int64_t bytes) = 0;

 private:
  static inline std::atomic<std::uint64_t> next_id_{1};
  std::uint64_t id_ = next_id_++;
};

/// The devices of one kind. They are never destroyed, because drivers may be gone at exit.
struct device_list {
  std::vector<device_backend*> devices;
  std::string why_none;  ///< If there are none: "no NVIDIA driver is installed", say.
};

// Each back end defines one of these, which looks for its devices on the first call.
const device_list& cpu_devices();
const device_list& cuda_devices();
const device_list& opencl_devices();

/// Loads the driver of this kind only.
RESTRIDE_EXPORT const device_list& devices_of(device_kind kind);

inline device_backend& backend_of(device where) {
  return *devices_of(where.kind()).devices[where.index()];
}

}  // namespace restride::detail
