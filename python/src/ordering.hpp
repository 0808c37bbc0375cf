#pragma once

// Chooses the stream for a call, orders it with the streams of the arrays' own libraries, and sees
// that their memory outlives the work.

#include <optional>
#include <span>
#include <vector>

#include "queues.hpp"

namespace restride::python {

enum class access : std::uint8_t {
  read,
  write,
  create,  ///< Written, and allocated by this very call.
};

struct use {
  const operand* array;
  access how;
};

/// One call's work on some arrays. The destination comes first, and so has first say.
class submission {
 public:
  /// `stream` is the caller's argument. If there is a `holder`, it keeps all the arrays.
  submission(std::string_view operation, std::span<const use> uses, nb::handle stream,
             nb::handle holder = {});

  [[nodiscard]] const queue_ptr& on() const noexcept { return work_; }

  /// Calls `work` with the stream, and without the GIL.
  template <class Work>
  void run(const Work& work) {
    wait_for_homes();
    {
      const nb::gil_scoped_release released;
      work(work_->stream);
    }
    finish();
  }

 private:
  void wait_for_homes();
  void finish();
  void mark_written() const;
  void keep_memory();
  [[nodiscard]] bool library_keeps(const use& used, const queue& home) const;
  [[nodiscard]] bool caller_must_wait() const;
  [[nodiscard]] bool is_capturing();

  std::span<const use> uses_;
  nb::handle holder_;
  bool is_callers_stream_;
  std::vector<queue_ptr> homes_;  ///< One for each use.
  queue_ptr work_;
  std::optional<bool> is_capturing_;
};

}  // namespace restride::python
