#pragma once

// What the API needs of a kind of device. Everything here may be called from any thread. Failures
// are restride's typed errors, and what is `noexcept` swallows them.

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <restride/device.hpp>

#include "plan/copy_problem.hpp"

namespace restride::detail {

/// A byte of a device's memory. `base` is a pointer, or on OpenCL a `cl_mem`.
struct address {
  void* base = nullptr;
  std::int64_t offset = 0;

  [[nodiscard]] address operator+(std::int64_t bytes) const { return {base, offset + bytes}; }
};

/// The low bits of two addresses, which decide how wide accesses can be.
struct copy_alignment {
  static constexpr std::int64_t period = 128;

  std::int64_t source = 0;  ///< The address of the view's first element, modulo `period`.
  std::int64_t destination = 0;

  friend bool operator==(const copy_alignment&, const copy_alignment&) = default;
};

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

class pinned_bus;
class stream_backend;
class stream_loan;

/// A copy within one device, with its tables in place.
class prepared_copy : public interface {
 public:
  /// The addresses are those of each view's first element, at any alignment. `uniform` applies if
  /// the operation is affine and the problem has no channels. The work that this queues stays valid
  /// if the object is destroyed.
  virtual void run(stream_backend& stream, address source, address destination,
                   const coefficient& uniform) const = 0;
  [[nodiscard]] virtual std::string describe() const = 0;
};

class device_backend : public interface {
 public:
  [[nodiscard]] virtual device where() const noexcept = 0;
  [[nodiscard]] virtual const device_info& info() const noexcept = 0;
  virtual std::shared_ptr<stream_backend> make_stream() = 0;
  /// Throws `unsupported_error` if the device lacks something that the problem needs.
  virtual std::unique_ptr<prepared_copy> prepare(const copy_problem& problem,
                                                 copy_alignment alignment) = 0;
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
  /// `done` is of the same kind of device.
  virtual void wait(const event_backend& done) = 0;
  /// Whether work is being recorded into a graph, not run.
  [[nodiscard]] virtual bool is_capturing() const { return false; }
  /// Null unless the stream is borrowed from an owner who may destroy it.
  virtual stream_loan* loan() noexcept { return nullptr; }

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

// Each looks for its devices once, on its first call. RESTRIDE_HAS_CUDA and RESTRIDE_HAS_OPENCL say
// which are built.
const device_list& cpu_devices();
const device_list& cuda_devices();
const device_list& opencl_devices();

}  // namespace restride::detail
