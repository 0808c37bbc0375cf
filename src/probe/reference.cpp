#include "probe/reference.hpp"

#include <bit>
#include <numeric>

#include "backend/cpu/threads.hpp"

namespace restride::detail::probing {
namespace {

constexpr u64 page_words = 1024;

u32 sum_of_range(u64 begin, u64 end) {
  u32 sum = 0;
  for (u64 word = begin; word < end; ++word) sum += source_word(word);
  return sum;
}

u32 chain_start(u32 x) {
  x = (x ^ (x >> 16)) * 0x7feb352dU;
  x = (x ^ (x >> 15)) * 0x846ca68bU;
  return x ^ (x >> 16);
}

}  // namespace

u32 node_after(u32 node, u32 steps, u64 nodes) {
  for (u32 step = 0; step < steps; ++step) node = node * PROBE_MULTIPLIER + PROBE_INCREMENT;
  return static_cast<u32>(node % nodes);
}

reference::reference(geometry shape, std::int64_t source_words)
    : shape_{shape}, sums_before_pages_(source_words / page_words + 1) {
  cpu::parallel_for(std::ssize(sums_before_pages_) - 1, [this](u64 page) {
    sums_before_pages_[page + 1] = sum_of_range(page * page_words, (page + 1) * page_words);
  });
  std::partial_sum(sums_before_pages_.begin(), sums_before_pages_.end(),
                   sums_before_pages_.begin());
}

u32 reference::sum_before(u64 word) const {
  return sums_before_pages_[word / page_words] + sum_of_range(word - word % page_words, word);
}

u32 reference::wrapped_sum(u64 begin, u64 words, u64 period) const {
  const u64 end = begin + words;
  const auto laps = static_cast<u32>(end / period - begin / period);
  return laps * sum_before(period) + sum_before(end % period) - sum_before(begin % period);
}

u32 reference::random_sum(const launch& kernel, u64 block) const {
  const u64 chains = static_cast<u64>(shape_.block_threads) * shape_.chains;
  u32 sum = 0;
  for (u64 chain = block * chains; chain < (block + 1) * chains; ++chain) {
    u32 state = chain_start(static_cast<u32>(chain) + kernel.args.seed);
    for (u32 step = 0; step < kernel.args.steps; ++step) {
      const u64 element = (state * kernel.args.count) >> (32 - PROBE_RANDOM_SHIFT);
      state = (state + step) * PROBE_MULTIPLIER +
              sum_of_range(element * kernel.width, (element + 1) * kernel.width);
    }
    sum += state;
  }
  return sum;
}

u32 reference::strided_sum(const launch& kernel, u64 block) const {
  const probe_args& args = kernel.args;
  const u64 tile_loads = static_cast<u64>(shape_.block_threads) * shape_.read_rows(1);
  u32 sum = 0;
  for (u64 tile = block * args.steps; tile < (block + 1) * args.steps; ++tile) {
    const u64 first =
        tile % args.count * tile_loads * args.stride + tile / args.count * PROBE_LINE_WORDS;
    for (u64 load = 0; load < tile_loads; ++load) sum += source_word(first + load * args.stride);
  }
  return sum;
}

u32 reference::block_sum(const launch& kernel, u64 block) const {
  const probe_args& args = kernel.args;
  const auto threads = static_cast<u32>(shape_.block_threads);
  const u64 thread_words = static_cast<u64>(shape_.read_rows(kernel.width)) * kernel.width;
  const auto tiles_of = [&](u64 words) {
    return wrapped_sum(block * args.steps * words, args.steps * words, args.count * words);
  };
  switch (args.pattern) {
    case PROBE_SINGLE:
      return args.seed + threads * tiles_of(thread_words);
    case PROBE_LINEAR:
      return args.seed + tiles_of(threads * thread_words);
    case PROBE_UNCOALESCED:
      return args.seed + tiles_of(u64{threads} * PROBE_RUN_ELEMENTS * kernel.width);
    case PROBE_RANDOM:
      return args.seed + random_sum(kernel, block);
    case PROBE_STRIDED:
      return args.seed + strided_sum(kernel, block);
    default:
      return args.seed +
             node_after(args.seed / PROBE_LINE_WORDS, args.steps, args.count) * PROBE_LINE_WORDS;
  }
}

void expected_words(const probe_args& args, u64 first, u32* words, std::int64_t count) {
  const auto fill = [&](auto word_at) {
    for (std::int64_t i = 0; i < count; ++i) words[i] = word_at(first + i);
  };
  if (args.pattern == PROBE_WRITE) {
    fill([seed = args.seed](u64 word) { return seed + static_cast<u32>(word) * PROBE_RAMP; });
  } else if (args.pattern == PROBE_TRIAD) {
    // Halving is exact, so a fused multiply and add gives the same bits.
    fill([apart = args.count](u64 word) {
      return std::bit_cast<u32>(std::bit_cast<float>(source_word(word)) +
                                std::bit_cast<float>(source_word(word + apart)) / 2);
    });
  } else {
    fill([](u64 word) { return source_word(word); });
  }
}

}  // namespace restride::detail::probing
