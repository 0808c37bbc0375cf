#pragma once

#include <cstdio>
#include <memory>
#include <optional>

#include <restride/stats.hpp>

namespace restride::cli {

/// A sequence of statistics, which may be too many for memory. All but the last are in a temporary
/// file. They are all appended before any is read.
class stats_spool {
 public:
  void append(statistics next);
  void rewind();
  /// Nothing after the last.
  std::optional<statistics> read();

 private:
  struct closer {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  std::unique_ptr<std::FILE, closer> earlier_;
  std::optional<statistics> last_;
  bool is_at_end_ = false;
};

}  // namespace restride::cli
