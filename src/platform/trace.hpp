#pragma once

#include <string_view>

#include <restride/export.hpp>

namespace restride::detail {

/// An NVTX range in the domain "restride". With no profiler attached it costs the test of a flag.
class RESTRIDE_EXPORT trace_range {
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

}  // namespace restride::detail
