#pragma once

#include <string_view>

#include "platform/float_mode.hpp"

namespace restride::detail {

/// An NVTX range in the domain "restride". With no profiler attached it costs the test of a flag.
class trace_range {
 public:
  explicit trace_range(std::string_view name) noexcept {
    static const bool attached = is_tool_attached();
    if (attached) begin(name);
  }
  trace_range(const trace_range&) = delete;
  trace_range& operator=(const trace_range&) = delete;
  ~trace_range() {
    if (is_open_) end();
  }

 private:
  static bool is_tool_attached() noexcept;
  void begin(std::string_view name) noexcept;
  static void end() noexcept;

  bool is_open_ = false;
};

/// What each operation that computes opens first.
class operation_scope {
 public:
  explicit operation_scope(std::string_view name) noexcept : traced_{name} {}

 private:
  trace_range traced_;
  default_float_mode mode_;
};

}  // namespace restride::detail
