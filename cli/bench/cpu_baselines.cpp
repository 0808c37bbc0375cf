// Highway includes this file once for each target.

#include "cli/bench/cpu_baselines.hpp"

#include <algorithm>
#include <cstring>
#include <memory>

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <restride/threads.hpp>

#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_AVX3_DL)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cli/bench/cpu_baselines.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace restride::cli::bench::HWY_NAMESPACE {
namespace {

void stream_copy(const std::byte* source, std::byte* destination, std::size_t bytes) {
  namespace hn = hwy::HWY_NAMESPACE;
  const hn::ScalableTag<std::uint64_t> d;
  const std::size_t width = hn::Lanes(d) * sizeof(std::uint64_t);
  std::size_t at = std::min(bytes, (0 - reinterpret_cast<std::uintptr_t>(destination)) % width);
  std::memcpy(destination, source, at);
  for (; at + width <= bytes; at += width) {
    hn::Stream(hn::LoadU(d, reinterpret_cast<const std::uint64_t*>(source + at)), d,
               reinterpret_cast<std::uint64_t*>(destination + at));
  }
  std::memcpy(destination + at, source + at, bytes - at);
  hwy::FlushStream();
}

}  // namespace
}  // namespace restride::cli::bench::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace restride::cli::bench {
namespace {

HWY_EXPORT(stream_copy);

using plain_copy = void (*)(const std::byte*, std::byte*, std::size_t);

void dispatch_stream_copy(const std::byte* source, std::byte* destination, std::size_t bytes) {
  HWY_DYNAMIC_DISPATCH(stream_copy)(source, destination, bytes);
}

void call_memcpy(const std::byte* source, std::byte* destination, std::size_t bytes) {
  std::memcpy(destination, source, bytes);
}

}  // namespace

std::vector<launcher> cpu_baselines(const std::byte* source, std::byte* destination,
                                    std::int64_t bytes) {
  constexpr std::int64_t least_piece = std::int64_t{128} << 10;
  constexpr std::int64_t page = 4096;
  const std::int64_t threads = cpu_threads();
  const auto arena = std::make_shared<tbb::task_arena>(threads);
  const auto in_pieces = [&](plain_copy copy, std::int64_t count) -> launcher {
    const std::int64_t piece = std::max(least_piece, (bytes / count / page + 1) * page);
    if (piece >= bytes) return [=] { copy(source, destination, bytes); };
    return [=] {
      arena->execute([&] {
        tbb::parallel_for(std::int64_t{0}, bytes, piece, [&](std::int64_t at) {
          copy(source + at, destination + at, std::min(piece, bytes - at));
        });
      });
    };
  };
  // memcpy chooses its method by the size, so it gets the largest pieces. Small ones even out the
  // threads' work.
  return {in_pieces(call_memcpy, threads), in_pieces(dispatch_stream_copy, 16 * threads)};
}

}  // namespace restride::cli::bench
#endif
