#include "runtime/pipeline.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <exception>
#include <functional>
#include <thread>

#include <restride/threads.hpp>

#include "backend/cpu/threads.hpp"
#include "plan/profile/bus.hpp"
#include "platform/float_mode.hpp"
#include "platform/pages.hpp"
#include "runtime/staging.hpp"

namespace restride::detail {
namespace {

using i64 = std::int64_t;

// Pages are populated this far ahead of the pieces, so that no two threads fault on the same one.
constexpr i64 populated_lead_bytes = 48 << 20;

/// Spins for as long as a chunk takes on the bus, and sleeps if the GPU is further behind. To yield
/// would hand the core to another library's spinning threads for a whole time slice.
class idle_wait {
 public:
  void reset() { since_ = {}; }
  void pause() {
    const clock::time_point now = clock::now();
    if (since_ == clock::time_point{}) since_ = now;
    if (now - since_ < std::chrono::milliseconds{1}) return cpu::relax();
    std::this_thread::sleep_for(std::chrono::microseconds{50});
  }

 private:
  using clock = std::chrono::steady_clock;
  clock::time_point since_{};
};

class pipeline {
 public:
  explicit pipeline(const pipeline_job& job)
      : job_{job},
        chunks_{std::ssize(job.piece_ends)},
        ring_{first_queue().owner().where(), first_queue(), job.chunk_bytes, chunks_},
        finished_(chunks_) {}

  void run() {
    const auto lead = [&] {
      try {
        take_turns();
      } catch (...) {
        has_stopped_ = true;
        throw;
      }
    };
    const auto help = [&] { take_pieces(); };
    const i64 most = !job_.absent_pages.empty() ? cpu::thread_count()
                     : job_.reads_files         ? bus_tuning::most_reading_threads
                                                : bus_tuning::most_packing_threads;
    const i64 threads = std::min(
        {job_.piece_ends.back(), job_.bytes / bus_tuning::bytes_that_repay_a_helper, most});
    cpu::lead_team(static_cast<int>(threads - 1), std::ref(lead), std::ref(help));
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  [[nodiscard]] stream_backend& first_queue() const {
    return job_.sender != nullptr ? *job_.sender : *job_.receiver;
  }
  [[nodiscard]] i64 first_piece(i64 chunk) const {
    return chunk == 0 ? 0 : job_.piece_ends[chunk - 1];
  }

  void take_turns() {
    idle_wait idle;
    for (i64 opened = 0, arrived = 0, closed = 0; closed < chunks_ && !has_stopped_;) {
      if (closed < arrived && finished_[closed].load(std::memory_order_acquire) ==
                                  job_.piece_ends[closed] - first_piece(closed)) {
        transfer(closed++, job_.receiver, &pipeline_job::receive);
      } else if (opened < std::min(chunks_, closed + ring_.size()) &&
                 (arrived == opened || job_.sender != nullptr) && ring_.is_idle(opened)) {
        transfer(opened++, job_.sender, &pipeline_job::send);
      } else if (arrived < opened && ring_.is_idle(arrived)) {
        open_pieces_.store(job_.piece_ends[arrived++], std::memory_order_release);
      } else {
        interruption_check::run_if_due();
        if (!take_piece()) {
          idle.pause();
          continue;
        }
      }
      idle.reset();
    }
  }

  void transfer(i64 chunk, stream_backend* queue,
                void (pipeline_job::*command)(i64, std::byte*) const) {
    if (queue == nullptr) return;
    try {
      (job_.*command)(chunk, ring_.buffer(chunk));
    } catch (...) {
      ring_.note_transfer(chunk, *queue);  // Part of it may have been queued.
      throw;
    }
    ring_.note_transfer(chunk, *queue);
  }

  void take_pieces() noexcept {
    const default_float_mode mode;
    idle_wait idle;
    try {
      while (!has_stopped_ && next_piece_.load(std::memory_order_relaxed) < job_.piece_ends.back())
        populate_ahead() || take_piece() ? idle.reset() : idle.pause();
    } catch (...) {
      if (!has_stopped_.exchange(true)) failure_ = std::current_exception();
    }
  }

  bool populate_ahead() {
    const double done = static_cast<double>(next_piece_.load(std::memory_order_relaxed)) /
                        static_cast<double>(job_.piece_ends.back());
    const i64 end =
        std::min(std::ssize(job_.absent_pages),
                 (static_cast<i64>(done * static_cast<double>(job_.bytes)) + populated_lead_bytes) /
                     huge_page_bytes);
    const i64 page = claim(next_page_, end);
    if (page >= 0) populate({job_.absent_pages[page], huge_page_bytes});
    return page >= 0;
  }

  bool take_piece() {
    const i64 piece = claim(next_piece_, open_pieces_.load(std::memory_order_acquire));
    if (piece < 0) return false;
    const i64 chunk = std::ranges::upper_bound(job_.piece_ends, piece) - job_.piece_ends.begin();
    const openmp_team alone{1};
    job_.move_piece(piece, ring_.buffer(chunk));
    finished_[chunk].fetch_add(1, std::memory_order_release);
    return true;
  }

  /// The next number below `end`, or -1.
  static i64 claim(std::atomic<i64>& next, i64 end) {
    for (i64 number = next.load(std::memory_order_relaxed); number < end;) {
      if (next.compare_exchange_weak(number, number + 1, std::memory_order_relaxed)) return number;
    }
    return -1;
  }

  const pipeline_job& job_;
  i64 chunks_;
  staging_ring ring_;
  std::vector<std::atomic<i64>> finished_;  ///< The pieces of each chunk.
  std::atomic<i64> open_pieces_{0};         ///< Those before this have their buffers.
  std::atomic<i64> next_piece_{0};
  std::atomic<i64> next_page_{0};
  std::atomic<bool> has_stopped_{false};
  std::exception_ptr failure_;  ///< A helper's.
};

}  // namespace

void run_pipeline(const pipeline_job& job) {
  pipeline{job}.run();
}

}  // namespace restride::detail
