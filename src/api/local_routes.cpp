// The routes within one device.

#include <algorithm>

#include <fmt/core.h>
#include <restride/error.hpp>

#include "api/access.hpp"
#include "api/device_buffer.hpp"
#include "api/live_arrays.hpp"
#include "api/placement.hpp"
#include "api/prepared_step.hpp"
#include "api/route.hpp"
#include "api/staging.hpp"
#include "backend/timed_choice.hpp"
#include "plan/split_copy.hpp"

namespace restride::detail {
namespace {

/// The caller's stream, unless that is a GPU's and the views are on the host.
const stream& stream_for(const copy_call& call) {
  if (call.queue.device() == call.source.device()) return call.queue;
  refuse_capture(call, "a copy within host memory");
  access::backend(call.queue).synchronize();
  return internal_stream(device::cpu());
}

void note_uses(const copy_call& call, const stream& user) {
  note_use(memory_of(call.source), user);
  note_use(memory_of(call.destination), user);
}

class direct_route final : public route {
 public:
  explicit direct_route(std::unique_ptr<prepared_copy> copy) : copy_{std::move(copy)} {}

  void run(const copy_call& call) const override {
    const stream& s = stream_for(call);
    copy_->run(access::backend(s), first_element(call.source), first_element(call.destination),
               call.uniform);
    note_uses(call, s);
  }

  [[nodiscard]] std::string describe() const override { return copy_->describe(); }

 private:
  std::unique_ptr<prepared_copy> copy_;
};

class temporary_route final : public route {
 public:
  temporary_route(device where, const copy_problem& problem, const split_copy& halves,
                  copy_alignment alignment)
      : source_shift_{problem.source_shift},
        destination_shift_{problem.destination_shift},
        bytes_{halves.buffer_bytes},
        // In the destination's order no axis runs backwards, so the buffer's origin is its start.
        pack_{where, halves.pack, {shifted_alignment(alignment.source, source_shift_), 0}},
        unpack_{where,
                halves.unpack,
                {0, shifted_alignment(alignment.destination, destination_shift_)}} {}

  void run(const copy_call& call) const override {
    refuse_capture(call, "a copy between overlapping views, which needs a temporary,");
    const stream& s = stream_for(call);
    stream_backend& queue = access::backend(s);
    const device_buffer temporary{queue, bytes_};
    pack_.run(queue, first_element(call.source) + source_shift_, temporary.begin(), call.uniform);
    unpack_.run(queue, temporary.begin(), first_element(call.destination) + destination_shift_,
                call.uniform);
    note_uses(call, s);
  }

  [[nodiscard]] std::string describe() const override {
    return fmt::format("through a temporary of {} bytes, as the views overlap\nin: {}\nout: {}",
                       bytes_, pack_.describe(), unpack_.describe());
  }

 private:
  std::int64_t source_shift_;
  std::int64_t destination_shift_;
  std::int64_t bytes_;
  prepared_step pack_;
  prepared_step unpack_;
};

}  // namespace

void refuse_capture(const copy_call& call, std::string_view what) {
  if (!access::backend(call.queue).is_capturing()) return;
  throw unsupported_error{
      fmt::format("{}: the stream on {} is capturing a graph, and {} cannot be "
                  "captured",
                  call.operation, call.queue.device().to_string(), what)};
}

std::unique_ptr<route> make_direct_route(device where, const copy_problem& problem,
                                         copy_alignment alignment, plan_effort effort) {
  device_backend& backend = backend_of(where);
  auto* const gpu = effort == plan_effort::measure ? dynamic_cast<gpu_device*>(&backend) : nullptr;
  return std::make_unique<direct_route>(gpu != nullptr ? prepare_by_timing(*gpu, problem, alignment)
                                                       : backend.prepare(problem, alignment));
}

std::unique_ptr<route> make_temporary_route(device where, const copy_problem& problem,
                                            copy_alignment alignment) {
  box whole{extents_of(problem), extents_of(problem)};
  std::ranges::fill(whole.origin, 0);
  return std::make_unique<temporary_route>(where, problem, split(problem, whole, side::destination),
                                           alignment);
}

}  // namespace restride::detail
