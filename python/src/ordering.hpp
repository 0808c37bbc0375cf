#pragma once

// Chooses the stream for a call, orders it with the streams of the arrays' own libraries, and sees
// that their memory outlives the work.

#include <span>
#include <vector>

#include <restride/threads.hpp>

#include "queues.hpp"

namespace restride::python {

enum class access : std::uint8_t {
  read,
  read_indices,  ///< On a GPU, a bad one is found only when the work runs.
  write,
  create,  ///< Written, and allocated by this very call.
};

struct use {
  const operand* array;
  access how;
};

/// The caller's arguments that say where the work is queued, and whether the call waits for it.
struct queueing {
  nb::handle stream = Py_None;
  bool non_blocking = false;
  bool is_untraced = false;  ///< The call has already found that no tracer follows it.
};

/// The keywords that make a `queueing`, in its order.
#define RESTRIDE_QUEUEING_KEYWORDS nb::arg("stream") = nb::none(), nb::arg("non_blocking") = false

/// One call's work on some arrays. The destination comes first, and so has first say.
class submission {
 public:
  /// If there is a `holder`, it keeps all the arrays.
  submission(std::string_view operation, std::span<const use> uses, const queueing& how = {},
             nb::handle holder = {});

  [[nodiscard]] const queue_ptr& on() const noexcept { return work_; }

  /// Calls `work` with the stream, and without the GIL.
  template <class Work>
  void run(const Work& work) {
    wait_for_homes();
    try {
      const nb::gil_scoped_release released;
      const interruption_check on_ctrl_c{raise_signals};
      const detail::beside_openmp threads{has_tensor_ && work_->stream.device().is_cpu()};
      work(work_->stream);
    } catch (const error&) {
      if (capture_) join_homes();  // A refusal leaves the capture able to end.
      throw;
    }
    finish();
  }

 private:
  static void raise_signals();
  void follow_capture();
  void wait_for_homes();
  void finish();
  void join_homes() const;
  void mark_written() const;
  void keep_memory();
  [[nodiscard]] bool library_keeps(const use& used, const queue& home) const;
  [[nodiscard]] bool caller_must_wait() const;
  [[nodiscard]] bool is_reached_later(const operand& array) const;

  std::span<const use> uses_;
  nb::handle holder_;
  bool has_tensor_ = false;
  bool non_blocking_;
  bool runs_beside_;              ///< The libraries' current streams do not wait for the work.
  std::vector<queue_ptr> homes_;  ///< One for each use, and then a capture that none of them knows.
  queue_ptr work_;
  queue_ptr capture_;  ///< The stream whose graph the work joins, if there is one.
};

}  // namespace restride::python
