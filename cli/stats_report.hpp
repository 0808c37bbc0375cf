#pragma once

#include <cstdint>
#include <cstdio>
#include <functional>
#include <iosfwd>
#include <memory>
#include <vector>

#include <restride/stats.hpp>

namespace restride::cli {

/// The results of `restride stats`, which may be too many for memory.
class stats_report {
 public:
  explicit stats_report(const dims& shape) : shape_{shape} {}

  /// Adds the next results in row-major order. The earlier ones move to a temporary file.
  void append(const statistics& next);

  void print_table(std::ostream& out) const;
  /// Other programs rely on these keys.
  void print_json(std::ostream& out) const;

 private:
  struct result {
    std::int64_t count;
    double mean, var, std, min, max;
  };
  struct closer {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  void for_each(const std::function<void(std::int64_t, const result&)>& visit) const;

  dims shape_;
  std::unique_ptr<std::FILE, closer> earlier_;
  std::vector<result> latest_;
};

}  // namespace restride::cli
