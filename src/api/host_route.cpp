// A copy between the host and a GPU that can address pinned memory. With pinned memory it is one
// command in the stream, so it is asynchronous and can be captured: long rows go to a copy engine,
// and anything else to the usual kernels, which then read or write across the bus. Other host
// memory is staged. One plan serves both, since the same layouts may come with either.

#include <array>
#include <mutex>
#include <optional>

#include <fmt/core.h>
#include <restride/error.hpp>

#include "api/access.hpp"
#include "api/live_arrays.hpp"
#include "api/placement.hpp"
#include "api/route.hpp"
#include "api/staging.hpp"
#include "backend/pinned_bus.hpp"

namespace restride::detail {
namespace {

// A kernel's tables depend on the addresses modulo this.
constexpr std::int64_t vector_bytes = 16;

// The limits are from restride_transfer_bench on an H100. An engine is the faster on rows, except
// that it splits a dense host array at each row's end, into pieces of cache lines.
std::optional<row_copy> rows_for_copy_engine(const copy_problem& problem, bool is_upload) {
  constexpr std::int64_t shortest_row_bytes = 256;
  constexpr std::int64_t line_bytes = 128;
  constexpr std::int64_t long_row_bytes = 4096;
  const auto rows = as_row_copy(problem);
  if (!rows || rows->rows == 1) return rows;
  const std::int64_t row = rows->row_bytes;
  const bool is_dense_on_host = (is_upload ? rows->source : rows->destination).pitch == row;
  const bool splits_lines = is_dense_on_host && row % line_bytes != 0 && row < long_row_bytes;
  return row < shortest_row_bytes || splits_lines ? std::nullopt : rows;
}

class host_route final : public route {
 public:
  host_route(const any_const_view& source, const any_view& destination, const copy_problem& problem,
             copy_alignment alignment)
      : from_{source.device()},
        to_{destination.device()},
        bus_{backend_of(gpu()).bus()},
        problem_{problem},
        alignment_{alignment},
        rows_{rows_for_copy_engine(problem, from_.is_cpu())} {
    const host_location host = locate(source, destination);
    if (host.kind != host_memory::pinned) {
      planned_staging_ = &staged();
    } else if (!rows_) {
      planned_kernel_ = &kernel_for(host.on_device);
    }
  }

  void run(const copy_call& call) const override {
    const host_location host = locate(call.source, call.destination);
    if (host.kind == host_memory::pinned) {
      run_in_place(call, host.on_device);
      return;
    }
    if (host.kind == host_memory::device) {
      throw device_error{fmt::format(
          "{}: the {} is a host view of device memory; wrap the pointer with cuda::borrow_view",
          call.operation, from_.is_cpu() ? "source" : "destination")};
    }
    if (host.kind == host_memory::mixed) {
      refuse_capture(call, "a transfer of host memory that is not all in one pinned block");
      access::backend(call.queue).synchronize();
    }
    staged().run(call);
  }

  [[nodiscard]] std::string describe() const override {
    if (planned_staging_ != nullptr) return planned_staging_->describe();
    if (planned_kernel_ != nullptr) {
      return "a kernel on the pinned memory itself: " + planned_kernel_->describe();
    }
    return fmt::format("a copy engine on the pinned memory itself: {} x {} rows of {} bytes",
                       rows_->slices, rows_->rows, rows_->row_bytes);
  }

 private:
  [[nodiscard]] device gpu() const { return from_.is_cpu() ? to_ : from_; }

  /// Where the host view's first element is.
  [[nodiscard]] host_location locate(const any_const_view& source,
                                     const any_view& destination) const {
    const layout& elements = from_.is_cpu() ? source.layout() : destination.layout();
    const memory& block = from_.is_cpu() ? memory_of(source) : memory_of(destination);
    const byte_range reach = elements.footprint();
    host_location found =
        bus_->locate(block.base, {block.offset + reach.begin, block.offset + reach.end});
    found.on_device.offset += block.offset;
    return found;
  }

  void run_in_place(const copy_call& call, address host) const {
    const bool is_callers = !call.queue.device().is_cpu();
    const stream& s = is_callers ? call.queue : internal_stream(gpu());
    // The caller cannot order this stream after the array's allocation and zeroing.
    if (!is_callers) {
      wait_for_owner(from_.is_cpu() ? memory_of(call.destination) : memory_of(call.source), s);
    }
    const address source = from_.is_cpu() ? host : first_element(call.source);
    const address destination = from_.is_cpu() ? first_element(call.destination) : host;
    if (rows_) {
      bus_->copy_rows(access::backend(s), source + problem_.source_shift,
                      destination + problem_.destination_shift, *rows_);
    } else {
      kernel_for(host).run(access::backend(s), source, destination, call.uniform);
    }
    if (is_callers) {
      note_use(memory_of(call.source), s);
      note_use(memory_of(call.destination), s);
    } else {
      access::backend(s).synchronize();
    }
  }

  const route& staged() const {
    const std::lock_guard lock{mutex_};
    if (!staged_) staged_ = make_transfer_route(from_, to_, problem_, alignment_);
    return *staged_;
  }

  const prepared_copy& kernel_for(address host) const {
    const auto low_bits = static_cast<std::int64_t>(
        (reinterpret_cast<std::uintptr_t>(host.base) + host.offset) % copy_alignment::period);
    const std::lock_guard lock{mutex_};
    std::unique_ptr<prepared_copy>& kernel = kernels_[low_bits % vector_bytes];
    if (!kernel) {
      copy_alignment alignment = alignment_;
      (from_.is_cpu() ? alignment.source : alignment.destination) = low_bits;
      kernel = backend_of(gpu()).prepare(problem_, alignment);
    }
    return *kernel;
  }

  device from_;
  device to_;
  const pinned_bus* bus_;
  copy_problem problem_;
  copy_alignment alignment_;
  std::optional<row_copy> rows_;
  mutable std::mutex mutex_;
  mutable std::unique_ptr<route> staged_;
  mutable std::array<std::unique_ptr<prepared_copy>, vector_bytes> kernels_;
  const route* planned_staging_ = nullptr;
  const prepared_copy* planned_kernel_ = nullptr;
};

}  // namespace

std::unique_ptr<route> make_host_route(const any_const_view& source, const any_view& destination,
                                       const copy_problem& problem, copy_alignment alignment) {
  return std::make_unique<host_route>(source, destination, problem, alignment);
}

}  // namespace restride::detail
