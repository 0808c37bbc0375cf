#include "cli/slices.hpp"
#include "fuzz.hpp"

/// A slice never reaches outside its array.
void restride::test::fuzz(std::string_view input) {
  const layout whole{dtype::int16, {5, 1, 7, 3}};
  const layout part = cli::apply_slices(whole, cli::parse_slices(input));
  require(part.size() <= whole.size());
  require(part.size() == 0 ||
          (part.footprint().begin >= 0 && part.footprint().end <= whole.footprint().end));
}
