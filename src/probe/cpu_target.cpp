// Runs the GPUs' patterns on the CPU. This file is compiled without the vectoriser, so that an
// access is as wide as its test says.

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <map>
#include <string>
#include <type_traits>

#include <fmt/core.h>

#include "backend/cpu/threads.hpp"
#include "probe/target.hpp"

#define RS_FUNCTION [[gnu::always_inline]] static inline
#define RS_GLOBAL
#define RS_UNROLL _Pragma("GCC unroll 64")
#define RS_UNROLL_BY_4 _Pragma("GCC unroll 4")
#define RS_NO_UNROLL

namespace restride::detail::probing {
namespace {

template <class Lane, int Lanes>
struct register_of {
  using type [[gnu::vector_size(sizeof(Lane) * Lanes)]] = Lane;
};
template <class Lane>
struct register_of<Lane, 1> {
  using type = Lane;
};

template <u32 WIDTH, int Lanes>
struct patterns {
  static constexpr u32 BLOCK_THREADS = cpu_geometry.block_threads;
  static constexpr u32 CHAINS = cpu_geometry.chains;
  static constexpr u32 READ_ROWS = cpu_geometry.read_rows(WIDTH);
  static constexpr u32 WRITE_ROWS = cpu_geometry.write_rows(WIDTH);
  using word_part = typename register_of<u32, Lanes>::type;
  using float_part = typename register_of<float, Lanes>::type;
#include "probe/kernels/probe_words.hpp"
  // The patterns come second.
#include "probe/kernels/probe_patterns.h"

  RS_FUNCTION void run(const launch& kernel, u32 block) {
    const auto* source = static_cast<const u32*>(kernel.source);
    auto* destination = static_cast<u32*>(kernel.destination);
    const probe_args args = kernel.args;
    if (args.pattern < PROBE_WRITE) {
      destination[block] = args.seed + read_pattern(args.pattern, source, args, block, 0);
    } else {
      write_pattern(args.pattern, source, destination, args, block, 0);
    }
  }
};

using block_function = void (*)(const launch&, u32);

template <u32 Width, int Lanes>
void run_block(const launch& kernel, u32 block) {
  patterns<Width, Lanes>::run(kernel, block);
}

#ifdef __x86_64__
template <u32 Width>
[[gnu::target("avx2")]] void run_block_avx2(const launch& kernel, u32 block) {
  patterns<Width, 8>::run(kernel, block);
}

[[gnu::target("avx512f")]] void run_block_avx512(const launch& kernel, u32 block) {
  patterns<16, 16>::run(kernel, block);
}
#endif

block_function function_for(int width) {
#ifdef __x86_64__
  if (width == 16 && __builtin_cpu_supports("avx512f")) return run_block_avx512;
  if (width == 16 && __builtin_cpu_supports("avx2")) return run_block_avx2<16>;
  if (width == 8 && __builtin_cpu_supports("avx2")) return run_block_avx2<8>;
#endif
  if (width == 16) return run_block<16, 4>;
  if (width == 8) return run_block<8, 4>;
  if (width == 4) return run_block<4, 4>;
  if (width == 3) return run_block<3, 1>;
  return width == 2 ? run_block<2, 2> : run_block<1, 1>;
}

class cpu_target final : public target {
 public:
  using target::target;

  [[nodiscard]] device_facts facts() const override { return host_facts(); }

  void run(const launch& kernel) override {
    const block_function function = function_for(kernel.width);
    cpu::parallel_for(kernel.blocks,
                      [&](std::int64_t block) { function(kernel, static_cast<u32>(block)); });
  }

  // One piece a thread, because the C library picks its method by the size.
  void copy_bytes(void* source, void* destination, std::int64_t bytes) override {
    const std::int64_t pieces = cpu::thread_count();
    cpu::parallel_for(pieces, [&](std::int64_t piece) {
      const std::int64_t begin = bytes * piece / pieces;
      std::memcpy(static_cast<char*>(destination) + begin, static_cast<char*>(source) + begin,
                  bytes * (piece + 1) / pieces - begin);
    });
  }
};

template <class Value>
Value first_in(const std::string& path) {
  Value value{};
  std::ifstream{path} >> value;
  return value;
}

std::vector<std::int64_t> caches_from_sysfs() {
  // The size of each instance, by level and by the processors that share it.
  std::map<int, std::map<std::string, std::int64_t>> levels;
  for (long processor = 0; processor < sysconf(_SC_NPROCESSORS_CONF); ++processor) {
    for (int index = 0;; ++index) {
      const auto folder =
          fmt::format("/sys/devices/system/cpu/cpu{}/cache/index{}/", processor, index);
      const auto kibibytes = first_in<std::int64_t>(folder + "size");
      if (kibibytes <= 0) break;
      if (first_in<std::string>(folder + "type") == "Instruction") continue;
      levels[first_in<int>(folder + "level")][first_in<std::string>(folder + "shared_cpu_list")] =
          kibibytes << 10;
    }
  }
  std::vector<std::int64_t> sizes;
  for (const auto& [level, instances] : levels) {
    const bool is_last = level == levels.rbegin()->first;
    std::int64_t bytes = 0;
    for (const auto& [sharers, size] : instances) {
      bytes = is_last ? bytes + size : std::max(bytes, size);
    }
    sizes.push_back(bytes);
  }
  return sizes;
}

std::vector<std::int64_t> host_caches() {
  std::vector<std::int64_t> sizes = caches_from_sysfs();
#ifdef _SC_LEVEL1_DCACHE_SIZE
  if (sizes.empty()) {
    for (const int name : {_SC_LEVEL1_DCACHE_SIZE, _SC_LEVEL2_CACHE_SIZE, _SC_LEVEL3_CACHE_SIZE}) {
      if (sysconf(name) > 0) sizes.push_back(sysconf(name));
    }
  }
#endif
  return sizes;
}

}  // namespace

device_facts host_facts() {
  return {.cache_bytes = host_caches(), .free_bytes = free_host_bytes()};
}

std::unique_ptr<target> make_cpu_target(device_backend& owner) {
  return std::make_unique<cpu_target>(owner);
}

}  // namespace restride::detail::probing
