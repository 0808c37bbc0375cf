#include <algorithm>

#include <fmt/core.h>

#include "backend/device_buffer.hpp"
#include "plan/copy/split_copy.hpp"
#include "runtime/route.hpp"
#include "runtime/submit.hpp"

namespace restride::detail {
namespace {

class temporary_route final : public route {
 public:
  temporary_route(device where, const placed_copy& copy, const split_copy& halves)
      : source_shift_{copy.problem.source_shift},
        destination_shift_{copy.problem.destination_shift},
        bytes_{halves.buffer_bytes},
        // In the destination's order no axis runs backwards, so the buffer's origin is its start.
        pack_{add_step(where,
                       {halves.pack, shifted_alignment(copy.source_alignment, source_shift_), 0})},
        unpack_{
            add_step(where, {halves.unpack, 0,
                             shifted_alignment(copy.destination_alignment, destination_shift_)})} {
    is_on_host = where.is_cpu();
  }

  void run(const work_call& call) const override {
    refuse_capture(call, "a copy between overlapping views, which needs a temporary,");
    const device_buffer temporary{*call.queue, bytes_};
    run_step(pack_, call, *call.queue, call.operands[0] + source_shift_, temporary.begin());
    run_step(unpack_, call, *call.queue, temporary.begin(), call.operands[1] + destination_shift_);
  }

  [[nodiscard]] std::string describe() const override {
    return fmt::format("through a temporary of {} bytes, as the views overlap\nin: {}\nout: {}",
                       bytes_, pack_.describe(), unpack_.describe());
  }
  [[nodiscard]] std::size_t held_bytes() const override { return sizeof *this + step_bytes(); }

 private:
  std::int64_t source_shift_;
  std::int64_t destination_shift_;
  std::int64_t bytes_;
  const prepared_work& pack_;
  const prepared_work& unpack_;
};

}  // namespace

std::unique_ptr<prepared_work> make_temporary_route(device where, const placed_copy& copy) {
  box whole{extents_of(copy.problem), extents_of(copy.problem)};
  std::ranges::fill(whole.origin, 0);
  return std::make_unique<temporary_route>(where, copy,
                                           split(copy.problem, whole, side::destination));
}

}  // namespace restride::detail
