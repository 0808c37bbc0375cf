// A copy between the host and a GPU that can address pinned memory. With pinned memory it is one
// command in the stream, so it is asynchronous and can be captured: long rows go to a copy engine,
// and anything else to the usual kernels, which then read or write across the bus. Other host
// memory is staged. One plan serves both, since the same layouts may come with either.

#include <algorithm>
#include <mutex>
#include <optional>

#include <fmt/core.h>
#include <restride/error.hpp>

#include "backend/access.hpp"
#include "backend/pinned_bus.hpp"
#include "runtime/route.hpp"
#include "runtime/staging.hpp"
#include "runtime/submit.hpp"

namespace restride::detail {
namespace {

/// From a few blocks, if both sides have the same inner run. The mapped kernels would read any
/// other layout across the bus in scraps.
std::unique_ptr<prepared_work> prepare_on_pinned(device gpu, const placed_copy& copy) {
  const copy_problem& problem = copy.problem;
  const bool shares_runs =
      problem.axes.empty() || problem.axes[0].source_stride == problem.operation.source.size();
  std::optional<mapped_copy> mapped = shares_runs ? as_mapped(copy) : std::nullopt;
  if (!mapped) return prepare(backend_of(gpu), copy);
  mapped->is_across_bus = true;
  return prepare(backend_of(gpu), *mapped);
}

class host_route final : public prepared_work {
 public:
  host_route(const any_const_view& source, const any_const_view& destination,
             const placed_copy& copy)
      : from_{source.device()},
        to_{destination.device()},
        bus_{backend_of(gpu()).bus()},
        copy_{copy},
        host_bytes_{(from_.is_cpu() ? source : destination).layout().footprint()},
        rows_{rows_for_copy_engine(copy.problem, from_.is_cpu())} {
    // These cover the steps that later runs may add.
    holds_device_memory = true;
    if (!rows_) values = tabulated::values;
    is_planned_pinned_ = bus_->locate(first_element(from_.is_cpu() ? source : destination),
                                      host_bytes_) == host_memory::pinned;
    if (!is_planned_pinned_ || !rows_)
      planned_ = is_planned_pinned_ ? &kernel_for(first_element(source), first_element(destination))
                                    : &staged();
  }

  void run(const work_call& call) const override {
    const host_memory host =
        locate_for(gpu(), call.operation, call.operands[from_.is_cpu() ? 0 : 1], host_bytes_);
    if (host == host_memory::pinned) return run_in_place(call);
    if (host == host_memory::mixed) {
      refuse_capture(call, "a transfer of host memory that is not all in one pinned block");
      call.queue->synchronize();
    }
    staged().run(call);
  }

  void load_values(const bindings& run, value_tables& tables) const override {
    if (planned_ != nullptr) planned_->load_values(run, tables);
  }

  [[nodiscard]] std::string describe() const override {
    if (planned_ != nullptr)
      return (is_planned_pinned_ ? "a kernel on the pinned memory itself: " : "") +
             planned_->describe();
    return fmt::format("a copy engine on the pinned memory itself: {} x {} rows of {} bytes",
                       rows_->slices, rows_->rows, rows_->row_bytes);
  }
  [[nodiscard]] std::size_t held_bytes() const override {
    const std::lock_guard lock{mutex_};
    return sizeof *this + heap_bytes(copy_, staged_, kernels_);
  }

 private:
  /// Its table holds no more of the addresses than their alignments.
  struct aligned_kernel {
    std::pair<std::int64_t, std::int64_t> alignments;
    std::unique_ptr<prepared_work> work;

    [[nodiscard]] auto owners() const { return std::tie(work); }
  };

  [[nodiscard]] device gpu() const { return from_.is_cpu() ? to_ : from_; }

  void run_in_place(const work_call& call) const {
    const bool is_callers = !call.queue->owner().where().is_cpu();
    stream_backend& queue = is_callers ? *call.queue : access::backend(internal_stream(gpu()));
    const address source = call.operands[0];
    const address destination = call.operands[1];
    if (rows_) {
      bus_->copy_rows(queue, source + copy_.problem.source_shift,
                      destination + copy_.problem.destination_shift, *rows_);
    } else {
      run_step(kernel_for(source, destination), call, queue, source, destination);
    }
    if (!is_callers) queue.synchronize();
  }

  const prepared_work& staged() const {
    const std::lock_guard lock{mutex_};
    if (!staged_) staged_ = make_transfer_route(from_, to_, copy_);
    return *staged_;
  }

  const prepared_work& kernel_for(address source, address destination) const {
    const std::pair alignments{source.alignment(), destination.alignment()};
    const std::lock_guard lock{mutex_};
    const auto found = std::ranges::find(kernels_, alignments, &aligned_kernel::alignments);
    if (found != kernels_.end()) return *found->work;
    kernels_.push_back({alignments, prepare_on_pinned(gpu(), {copy_.problem, alignments.first,
                                                              alignments.second})});
    return *kernels_.back().work;
  }

  device from_;
  device to_;
  const pinned_bus* bus_;
  placed_copy copy_;
  byte_range host_bytes_;
  std::optional<row_copy> rows_;

  mutable std::mutex mutex_;
  mutable std::unique_ptr<prepared_work> staged_;
  mutable std::vector<aligned_kernel> kernels_;
  const prepared_work* planned_ = nullptr;  ///< Null for a copy engine.
  bool is_planned_pinned_ = false;
};

}  // namespace

// The limits are from `make bench ONLY=pinned` on an H100. An engine is the faster on rows, except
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

host_memory locate_for(device gpu, std::string_view operation, address first, byte_range bytes) {
  const pinned_bus* const bus = backend_of(gpu).bus();
  const host_memory host = bus == nullptr ? host_memory::pageable : bus->locate(first, bytes);
  if (host != host_memory::device) return host;
  throw device_error{fmt::format(
      "{}: an array is a host view of device memory; wrap the pointer with cuda::borrow_view",
      operation)};
}

std::unique_ptr<prepared_work> make_host_route(const any_const_view& source,
                                               const any_const_view& destination,
                                               const placed_copy& copy) {
  return std::make_unique<host_route>(source, destination, copy);
}

}  // namespace restride::detail
