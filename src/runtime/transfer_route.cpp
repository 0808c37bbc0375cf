// A copy between two devices goes box by box: the source's device packs a box densely, it passes
// through pinned host memory, and the destination's device unpacks it. Two staging buffers take
// turns, so that the host works on one box while another is on the bus. Boxes are packed in the
// host's order, which leaves long runs to the CPU and the permutation to the GPU.

#include <array>
#include <map>
#include <optional>
#include <vector>

#include <fmt/core.h>

#include "backend/access.hpp"
#include "backend/device_buffer.hpp"
#include "plan/copy/split_copy.hpp"
#include "runtime/route.hpp"
#include "runtime/staging.hpp"
#include "runtime/submit.hpp"

namespace restride::detail {
namespace {

// A CPU needs runs of many kilobytes to stream well. A GPU is content with a few cache lines.
constexpr std::int64_t host_run_favour = 64;

/// How to copy the boxes that have the same extents and the same channels. A GPU has no step where
/// the box is one run in its memory, which the bus reads or writes directly.
struct box_steps {
  const prepared_work* pack = nullptr;
  const prepared_work* unpack = nullptr;
  std::int64_t bytes = 0;
  std::int64_t buffer_origin = 0;
  /// With no `pack`: from the box's first element to the run's start.
  std::int64_t source_run = 0;
  std::int64_t destination_run = 0;
};

/// One box on its way.
struct parcel {
  const box_steps* steps;
  address source;
  address destination;
  staging_buffer* staging;
};

/// One device's part in one run.
class transfer_end {
 public:
  transfer_end(const work_call& call, device where, std::int64_t scratch_bytes)
      : call_{call},
        on_host_{where.is_cpu()},
        queue_{where == call.queue->owner().where() ? call.queue
                                                    : &access::backend(internal_stream(where))},
        scratch_{*queue_, scratch_bytes} {}

  void send(const parcel& box) const {
    const box_steps& steps = *box.steps;
    if (steps.pack == nullptr) {
      box.staging->download(*queue_, box.source + steps.source_run, steps.bytes);
      return;
    }
    run_step(*steps.pack, call_, *queue_, box.source, buffer_for(box) + steps.buffer_origin);
    if (!on_host_) box.staging->download(*queue_, scratch_.begin(), steps.bytes);
  }

  void receive(const parcel& box) const {
    const box_steps& steps = *box.steps;
    if (steps.unpack == nullptr) {
      box.staging->upload(*queue_, box.destination + steps.destination_run, steps.bytes);
      return;
    }
    if (!on_host_) box.staging->upload(*queue_, scratch_.begin(), steps.bytes);
    run_step(*steps.unpack, call_, *queue_, buffer_for(box) + steps.buffer_origin, box.destination);
  }

  /// Only the caller's own stream is left with work to do.
  void finish() const {
    if (queue_ != call_.queue) queue_->synchronize();
  }

 private:
  [[nodiscard]] address buffer_for(const parcel& box) const {
    return on_host_ ? address{box.staging->await(), 0} : scratch_.begin();
  }

  const work_call& call_;
  bool on_host_;
  stream_backend* queue_;
  device_buffer scratch_;
};

class transfer_route final : public route {
 public:
  transfer_route(device from, device to, const placed_copy& copy)
      : from_{from},
        to_{to},
        problem_{copy.problem},
        plain_{to.is_cpu() ? side::destination : side::source},
        extents_{extents_of(problem_)} {
    const dims source_order = innermost_first(problem_, &copy_axis::source_stride);
    const dims destination_order = innermost_first(problem_, &copy_axis::destination_stride);
    order_ = to.is_cpu() ? destination_order : source_order;
    box_ =
        choose_box(extents_, order_, to.is_cpu() ? source_order : destination_order,
                   staging_buffer::capacity / buffered_size(problem_.operation), host_run_favour);
    for_each_box(extents_, box_, order_, [&](const box& part) {
      ++box_count_;
      const auto [entry, is_new] = steps_.try_emplace(kind_of(part));
      if (is_new) entry->second = prepare_box(part, copy);
    });
  }

  void run(const work_call& call) const override {
    refuse_capture(call, "a transfer that needs staging, as pageable host memory does,");
    if (must_wait_for(*call.queue)) call.queue->synchronize();

    const transfer_end sender{call, from_, source_scratch_bytes_};
    const transfer_end receiver{call, to_, destination_scratch_bytes_};
    const device gpu = from_.is_cpu() ? to_ : from_;
    staging_buffer first{gpu, *call.queue};
    std::optional<staging_buffer> second;
    std::array turns{&first, box_count_ > 1 ? &second.emplace(gpu, *call.queue) : &first};

    std::optional<parcel> on_the_bus;
    for_each_box(extents_, box_, order_, [&](const box& part) {
      const parcel next{&steps_.at(kind_of(part)), call.operands[0] + source_offset(part),
                        call.operands[1] + destination_offset(part), turns[0]};
      std::swap(turns[0], turns[1]);
      sender.send(next);
      // What the host packed is ready at once. A download gets until the next has been queued.
      const auto arrived = from_.is_cpu() ? next : std::exchange(on_the_bus, next);
      if (arrived) receiver.receive(*arrived);
    });
    if (on_the_bus) receiver.receive(*on_the_bus);

    sender.finish();
    receiver.finish();
  }

  [[nodiscard]] std::string describe() const override {
    const box_steps& steps = steps_.rbegin()->second;
    const auto describe_step = [](const prepared_work* step) {
      return step != nullptr ? step->describe() : "nothing, as the box is one run of bytes";
    };
    return fmt::format(
        "through pinned staging in {} box(es) of up to {} bytes\npack on {}: {}\nunpack on {}: {}",
        box_count_, steps.bytes, from_.to_string(), describe_step(steps.pack), to_.to_string(),
        describe_step(steps.unpack));
  }
  [[nodiscard]] std::size_t held_bytes() const override {
    return sizeof *this + step_bytes() + heap_bytes(problem_, steps_);
  }

 private:
  /// Whether the stream's earlier work may touch an end that the stream does not handle itself.
  [[nodiscard]] bool must_wait_for(const stream_backend& queue) const {
    if (to_.is_cpu()) return false;
    return !from_.is_cpu() || queue.owner().bus() == nullptr;
  }

  /// The extents and the first channel, which are all that a box's steps depend on.
  using box_kind = std::pair<std::vector<std::int64_t>, std::int64_t>;

  [[nodiscard]] box_kind kind_of(const box& part) const {
    return {{part.extents.begin(), part.extents.end()},
            offset_of(problem_, part.origin, &copy_axis::channel_stride)};
  }
  [[nodiscard]] std::int64_t source_offset(const box& part) const {
    return problem_.source_shift + offset_of(problem_, part.origin, &copy_axis::source_stride);
  }
  [[nodiscard]] std::int64_t destination_offset(const box& part) const {
    return problem_.destination_shift +
           offset_of(problem_, part.origin, &copy_axis::destination_stride);
  }

  box_steps prepare_box(const box& part, const placed_copy& copy) {
    const split_copy halves = split(problem_, part, plain_);
    const std::int64_t in_buffer = shifted_alignment(0, halves.buffer_origin);
    box_steps steps;
    steps.bytes = halves.buffer_bytes;
    steps.buffer_origin = halves.buffer_origin;
    steps.source_run = halves.pack.source_shift;
    steps.destination_run = halves.unpack.destination_shift;
    if (from_.is_cpu() || !halves.pack.is_one_run()) {
      const std::int64_t in_source = shifted_alignment(copy.source_alignment, source_offset(part));
      steps.pack = &add_step(from_, {halves.pack, in_source, in_buffer});
      if (!from_.is_cpu()) source_scratch_bytes_ = std::max(source_scratch_bytes_, steps.bytes);
    }
    if (to_.is_cpu() || !halves.unpack.is_one_run()) {
      const std::int64_t in_destination =
          shifted_alignment(copy.destination_alignment, destination_offset(part));
      steps.unpack = &add_step(to_, {halves.unpack, in_buffer, in_destination});
      if (!to_.is_cpu()) {
        destination_scratch_bytes_ = std::max(destination_scratch_bytes_, steps.bytes);
      }
    }
    return steps;
  }

  device from_;
  device to_;
  copy_problem problem_;
  side plain_;
  dims extents_;
  dims order_;
  dims box_;
  std::int64_t box_count_ = 0;
  std::int64_t source_scratch_bytes_ = 0;
  std::int64_t destination_scratch_bytes_ = 0;
  std::map<box_kind, box_steps> steps_;
};

}  // namespace

std::unique_ptr<prepared_work> make_transfer_route(device from, device to,
                                                   const placed_copy& copy) {
  return std::make_unique<transfer_route>(from, to, copy);
}

}  // namespace restride::detail
