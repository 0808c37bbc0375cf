// Copies between two devices, through the pipeline.

#include <optional>

#include <fmt/core.h>

#include "backend/access.hpp"
#include "backend/device_buffer.hpp"
#include "runtime/pipeline.hpp"
#include "runtime/route.hpp"
#include "runtime/staging.hpp"
#include "runtime/submit.hpp"
#include "runtime/transfer_ends.hpp"

namespace restride::detail {
namespace {

/// One GPU's part in one run.
class gpu_run {
 public:
  gpu_run(const gpu_end& end, const work_call& call, device where)
      : end_{end},
        call_{call},
        queue_{where == call.queue->owner().where() ? *call.queue
                                                    : access::backend(internal_stream(where))},
        scratch_{queue_, end.scratch_bytes()} {}

  [[nodiscard]] stream_backend* queue() const { return &queue_; }
  void move(std::int64_t chunk, std::byte* buffer) const {
    end_.queue(call_, queue_, scratch_.begin(), chunk, buffer);
  }
  /// Only the caller's own stream is left with work to do.
  void finish() const {
    if (&queue_ != call_.queue) queue_.synchronize();
  }

 private:
  const gpu_end& end_;
  const work_call& call_;
  stream_backend& queue_;
  device_buffer scratch_;
};

class transfer_route final : public prepared_work {
 public:
  transfer_route(device from, device to, std::span<const transfer> transfers,
                 const batch_placement& placement)
      : from_{from}, to_{to}, chunks_{transfers, to.is_cpu() ? side::destination : side::source} {
    if (!from.is_cpu())
      note_kernels(sender_.emplace(chunks_, transfers, side::source, from, placement));
    if (!to.is_cpu())
      note_kernels(receiver_.emplace(chunks_, transfers, side::destination, to, placement));
    if (sender_ && receiver_) {
      no_pieces_.resize(chunks_.chunk_ends.size());
    } else {
      host_.emplace(chunks_, transfers, sender_ ? side::destination : side::source);
    }
  }

  void run(const work_call& call) const override {
    refuse_capture(call, staged_transfer);
    if (must_wait_for(*call.queue)) call.queue->synchronize();
    const transfer_job job{*this, call};
    run_pipeline(job);
    job.finish();
  }

  void load_values(const bindings& run, value_tables& tables) const override {
    if (sender_) sender_->load_values(run, tables);
    if (receiver_) receiver_->load_values(run, tables);
  }

  [[nodiscard]] std::string describe() const override {
    const auto& kernels = (receiver_ ? *receiver_ : *sender_)
                              .kernels();  // NOLINT(bugprone-unchecked-optional-access)
    return fmt::format(
        "through pinned staging in {} chunk(s) of up to {} bytes\non the GPU: {}",
        chunks_.chunk_ends.size(), chunks_.chunk_bytes,
        kernels.empty() ? "nothing, as each is whole runs of bytes\n" : kernels[0]->describe());
  }
  [[nodiscard]] std::size_t held_bytes() const override {
    return sizeof *this + heap_bytes(chunks_, host_, sender_, receiver_, no_pieces_);
  }

 private:
  class transfer_job final : public pipeline_job {
   public:
    transfer_job(const transfer_route& route, const work_call& call)
        : host_{route.host_ ? &*route.host_ : nullptr}, call_{call} {
      if (route.sender_) sender = sending_.emplace(*route.sender_, call, route.from_).queue();
      if (route.receiver_) receiver = receiving_.emplace(*route.receiver_, call, route.to_).queue();
      bytes = route.chunks_.bytes;
      chunk_bytes = route.chunks_.chunk_bytes;
      piece_ends = host_ != nullptr ? host_->piece_ends() : route.no_pieces_;
      if (host_ != nullptr) absent_pages = host_->absent_pages(call);
      reads_files = call.file_of(0) != nullptr;
    }

    void send(std::int64_t chunk, std::byte* buffer) const override {
      sending_.value().move(chunk, buffer);
    }
    void receive(std::int64_t chunk, std::byte* buffer) const override {
      receiving_.value().move(chunk, buffer);
    }
    void move_piece(std::int64_t piece, std::byte* buffer) const override {
      host_->move_piece(call_, piece, buffer);
    }
    void finish() const {
      if (sending_) sending_->finish();
      if (receiving_) receiving_->finish();
    }

   private:
    const host_end* host_;
    const work_call& call_;
    std::optional<gpu_run> sending_;
    std::optional<gpu_run> receiving_;
  };

  void note_kernels(const gpu_end& end) {
    for (const auto& kernel : end.kernels()) {
      values = std::max(values, kernel->values);
      holds_device_memory = holds_device_memory || kernel->holds_device_memory;
    }
  }

  /// Whether the stream's earlier work may touch an end that the stream does not handle itself.
  [[nodiscard]] bool must_wait_for(const stream_backend& queue) const {
    return !to_.is_cpu() && (!from_.is_cpu() || queue.owner().bus() == nullptr);
  }

  device from_;
  device to_;
  chunked_transfers chunks_;
  std::optional<host_end> host_;
  std::optional<gpu_end> sender_;
  std::optional<gpu_end> receiver_;
  std::vector<std::int64_t> no_pieces_;
};

}  // namespace

std::unique_ptr<prepared_work> make_transfer_route(device from, device to,
                                                   std::span<const transfer> transfers,
                                                   const batch_placement& placement) {
  return std::make_unique<transfer_route>(from, to, transfers, placement);
}

std::unique_ptr<prepared_work> make_transfer_route(device from, device to,
                                                   const placed_copy& copy) {
  batch_placement one;
  one.buffers = {0, 1};
  return make_transfer_route(from, to, std::array{transfer{copy}}, one);
}

}  // namespace restride::detail
