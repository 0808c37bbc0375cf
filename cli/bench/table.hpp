#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <restride/error.hpp>

namespace restride::cli::bench {

/// Tab-separated text under a header line. It knows nothing of what the columns mean.
class table {
 public:
  struct row {
    int line = 0;
    std::vector<std::string> cells;
  };

  /// The cell that gives no value.
  static constexpr std::string_view none = "-";

  /// Skips blank lines. Throws `argument_error` if a row's cells don't match the header's.
  /// `origin` names the text in messages.
  table(std::string_view text, std::string origin);

  /// Throws `io_error` too.
  static table load(const std::string& path);
  static table built_in();

  [[nodiscard]] const std::string& origin() const noexcept { return origin_; }
  [[nodiscard]] const std::vector<row>& rows() const noexcept { return rows_; }
  [[nodiscard]] bool has_column(std::string_view name) const;
  /// The index of a column's cell in each row. Throws `argument_error` if there is none.
  [[nodiscard]] std::size_t column(std::string_view name) const;
  /// Throws an `argument_error` that says where the row is.
  [[noreturn]] void refuse(const row& culprit, std::string_view cause) const;

  /// What `read` makes of each row's cells. An `argument_error` of its own gains the row's place.
  template <class Read>
  [[nodiscard]] auto read_rows(const Read& read) const {
    std::vector<decltype(read(header_))> results;
    for (const row& next : rows_) {
      try {
        results.push_back(read(next.cells));
      } catch (const argument_error& problem) {
        refuse(next, problem.what());
      }
    }
    return results;
  }

 private:
  std::string origin_;
  std::vector<std::string> header_;
  std::vector<row> rows_;
};

}  // namespace restride::cli::bench
