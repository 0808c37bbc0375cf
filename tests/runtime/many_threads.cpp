// Threads on their own streams, meeting in everything that restride shares: the plan cache, the
// record of live arrays and the staging pool. `make test-threads` runs it under ThreadSanitizer.

#include <numeric>
#include <thread>
#include <vector>

#include <restride/restride.hpp>

#include "support/devices.hpp"

namespace restride::test {
namespace {

RESTRIDE_SUITE_ON_EVERY_DEVICE(threads);

void use_own_stream(device where, const array<int, 1>& shared, int number) {
  for (int round = 0; round < 40; ++round) {
    const stream own{where};
    const int count = 20 + (round + number) % 20;
    array<int, 2> pair{own, {2, count}, pitched};
    array<int, 1> numbers{own, {count}, pinned};
    std::iota(numbers.data(), numbers.data() + count, 1000 * number);
    copy(own, numbers, pair.view().select(0, 0));
    copy(own, shared.view().slice(0, 0, count), pair.view().select(0, 1));

    std::vector<int> result(pair.size(), -1);
    copy(own, pair, host_view(result.data(), pair.shape()));
    for (int i = 0; i < count; ++i) {
      ASSERT_EQ(result[i], 1000 * number + i);
      ASSERT_EQ(result[count + i], -i);
    }
    ASSERT_EQ(to_string(own, pair.view().select(0, 0).select(0, 0)), std::to_string(1000 * number));
  }
}

TEST_P(threads, on_their_own_streams_get_their_own_numbers) {
  std::vector<int> values(40);
  for (int i = 0; i < 40; ++i) values[i] = -i;
  array<int, 1> shared{s, {40}};
  copy(s, host_view(values.data(), {40}), shared);
  s.synchronize();
  std::vector<std::jthread> running;
  running.reserve(6);
  for (int number = 0; number < 6; ++number) {
    running.emplace_back(use_own_stream, s.device(), std::cref(shared), number);
  }
}

}  // namespace
}  // namespace restride::test
