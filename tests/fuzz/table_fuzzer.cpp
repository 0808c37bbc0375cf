#include <restride/dtype.hpp>

#include "cli/bench/table.hpp"
#include "cli/text.hpp"
#include "fuzz.hpp"

/// Every row of a benchmark's table has a cell for every column.
void restride::test::fuzz(std::string_view input) {
  const cli::bench::table cases{input, "fuzz"};
  for (const auto& row : cases.rows()) {
    (void)cli::parse_integers(row.cells.at(cases.column("shape")));
    (void)dtype::parse(row.cells.at(cases.column("dtype")));
  }
}
