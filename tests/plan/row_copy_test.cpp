#include "plan/copy/row_copy.hpp"

#include <set>

#include "support/random_case.hpp"

namespace restride::test {
namespace {

using byte_moves = std::set<std::pair<std::int64_t, std::int64_t>>;

byte_moves moves_of(const layout& source, const layout& destination) {
  byte_moves moves;
  for_each_element(source, destination, [&](const dims&, std::int64_t from, std::int64_t to) {
    for (int i = 0; i < source.dtype().size(); ++i) moves.emplace(from + i, to + i);
  });
  return moves;
}

byte_moves moves_of(const detail::row_copy& r, std::int64_t source, std::int64_t destination) {
  byte_moves moves;
  for (int z = 0; z < r.slices; ++z) {
    for (int y = 0; y < r.rows; ++y) {
      for (int x = 0; x < r.row_bytes; ++x) {
        moves.emplace(source + (z * r.source.slice_rows + y) * r.source.pitch + x,
                      destination + (z * r.destination.slice_rows + y) * r.destination.pitch + x);
      }
    }
  }
  return moves;
}

TEST(row_copies, move_exactly_the_bytes_of_their_copy) {
  int found = 0;
  EXPECT_TRUE(for_all(500, [&](dice& roll) {
    const dims shape{roll.between(1, 4), roll.between(1, 4), roll.between(1, 9)};
    const layout source = random_layout(roll, dtype::int16, shape, side::source);
    const layout destination = random_layout(roll, dtype::int16, shape, side::destination);
    const auto problem = detail::simplify(source, destination, {});
    const auto rows = detail::as_row_copy(problem);
    if (!rows) return testing::AssertionSuccess();
    ++found;
    return testing::AssertionResult{moves_of(source, destination) ==
                                    moves_of(*rows, source.offset() + problem.source_shift,
                                             destination.offset() + problem.destination_shift)};
  }));
  EXPECT_GT(found, 0);
}

TEST(row_copies, a_box_is_one_and_a_flipped_box_is_not) {
  const layout box = layout{dtype::float32, {9, 10, 100}}.slice(1, 2, 7).slice(2, 3, 67);
  const layout dense{dtype::float32, box.shape()};
  const auto rows = detail::as_row_copy(detail::simplify(box, dense, {}));
  ASSERT_TRUE(rows);
  EXPECT_EQ((dims{rows->slices, rows->rows, rows->row_bytes}), (dims{9, 5, 256}));
  EXPECT_FALSE(detail::as_row_copy(detail::simplify(box.flip(1), dense, {})));
}

}  // namespace
}  // namespace restride::test
