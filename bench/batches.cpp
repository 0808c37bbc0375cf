// Times batches, gathers and fills on the first CUDA device, each against a baseline in the same
// run. The tests check what they write.

#include <cuda_runtime_api.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <random>
#include <stdexcept>
#include <vector>

#include <fmt/core.h>
#include <restride/cuda/interop.hpp>
#include <restride/restride.hpp>

#include "cli/bench/timing.hpp"

namespace {

namespace rs = restride;
using rs::dtype;
using work = std::function<void()>;

void report(const rs::stream& s, const char* name, const work& operation, const char* baseline_name,
            const work& baseline) {
  const auto times = rs::cli::bench::time_on_device(s, operation, baseline);
  fmt::print("{:<52} {:8.1f} us {:6.2f} x {}\n", name, times.operation * 1e6,
             times.baseline / times.operation, baseline_name);
}

/// Against a memcpy that reads and writes as many bytes in all.
void report(const rs::stream& s, const char* name, const work& operation, std::int64_t traffic) {
  const rs::any_array from{s, dtype::uint8, {traffic / 2}};
  rs::any_array to{s, dtype::uint8, {traffic / 2}};
  report(s, name, operation, "memcpy", [&] { rs::device_memcpy(s, from, to); });
}

rs::any_array shuffled_on_device(const rs::stream& s, std::vector<std::int64_t>& indices) {
  std::iota(indices.begin(), indices.end(), 0);
  std::ranges::shuffle(indices, std::mt19937{1});  // NOLINT(cert-msc51-cpp): runs are comparable.
  rs::any_array list{s, dtype::int32, {indices.size()}};
  rs::copy(s, rs::host_view(indices.data(), {indices.size()}), list);
  return list;
}

void time_halos(const rs::stream& s) {
  constexpr std::int64_t n = 256;
  rs::any_array grid{s, dtype::float64, {n + 2, n + 2, n + 2}};
  rs::any_array packed{s, dtype::float64, {(n + 2) * (n + 2) * (n + 2) - n * n * n}};
  std::vector<rs::copy_pair> pairs;
  std::vector<cudaMemcpy3DParms> calls;
  std::int64_t used = 0;
  for (int region = 0; region < 27; ++region) {
    if (region == 13) continue;
    rs::any_view from = grid.view();
    for (int axis = 0, rest = region; axis < 3; ++axis, rest /= 3) {
      from = from.slice(axis, rest % 3 == 2 ? n : 1, rest % 3 == 0 ? 2 : n + 1);
    }
    const rs::any_view to = packed.view().slice(0, used, used + from.size()).reshape(from.shape());
    used += from.size();
    pairs.push_back({from, to});
    const auto extent = [&](int axis) { return static_cast<std::size_t>(from.extent(axis)); };
    cudaMemcpy3DParms& call = calls.emplace_back();
    call.srcPtr = {from.data(), (n + 2) * 8, (n + 2) * 8, n + 2};
    call.dstPtr = {to.data(), extent(2) * 8, extent(2) * 8, extent(1)};
    call.extent = {extent(2) * 8, extent(1), extent(0)};
    call.kind = cudaMemcpyDeviceToDevice;
  }
  const rs::batch_plan plan{s.device(), pairs};
  report(
      s, "26 halos of 256^3 float64, packed", [&] { plan(s); }, "26 cudaMemcpy3DAsync",
      [&] {
        for (const cudaMemcpy3DParms& call : calls) {
          const cudaError_t status = cudaMemcpy3DAsync(&call, rs::cuda::native_handle(s));
          if (status != cudaSuccess) throw std::runtime_error{cudaGetErrorString(status)};
        }
      });
}

void time_frames(const rs::stream& s) {
  constexpr int count = 32;
  std::vector<rs::any_array> frames;
  frames.reserve(count);
  for (int i = 0; i < count; ++i) frames.emplace_back(s, dtype::uint8, rs::dims{1080, 1920, 3});
  const auto time = [&](const char* name, dtype type, const rs::dims& axes,
                        const rs::copy_options& options) {
    const rs::dims shape = frames[0].view().permute(axes).shape();
    rs::any_array batch{s, type, {count, shape[0], shape[1], shape[2]}};
    std::vector<rs::copy_pair> pairs;
    pairs.reserve(count);
    for (int i = 0; i < count; ++i) {
      pairs.push_back({frames[i].view().permute(axes), batch.view().select(0, i), options});
    }
    const rs::batch_plan plan{s.device(), pairs};
    report(s, name, [&] { plan(s); }, batch.size() + batch.size_bytes());
  };
  time("32 1080p RGB frames, stacked", dtype::uint8, {0, 1, 2}, {});
  time("32 1080p RGB frames to planes", dtype::uint8, {2, 0, 1}, {});
  time("32 1080p RGB frames to scaled float16 planes", dtype::float16, {2, 0, 1},
       {.scale = {1 / 255.0}});
}

void time_interlacing(const rs::stream& s, dtype type, int count) {
  const std::int64_t length = (std::int64_t{64} << 20) / type.size();
  rs::any_array interlaced{s, type, {length, count}};
  std::vector<rs::any_array> arrays;
  std::vector<rs::copy_pair> in;
  std::vector<rs::copy_pair> out;
  for (int i = 0; i < count; ++i) {
    rs::any_array& array = arrays.emplace_back(s, type, rs::dims{length});
    in.push_back({array, interlaced.view().select(1, i)});
    out.push_back({interlaced.view().select(1, i), array});
  }
  for (const auto& [way, pairs] : {std::pair{"interlaced", in}, std::pair{"deinterlaced", out}}) {
    const rs::batch_plan plan{s.device(), pairs};
    report(
        s, fmt::format("{} {} arrays, {}", count, type.name(), way).c_str(), [&] { plan(s); },
        2 * interlaced.size_bytes());
  }
}

void time_pages(const rs::stream& s) {
  std::vector<std::int64_t> indices(16384);
  const rs::any_array list = shuffled_on_device(s, indices);
  const rs::any_array cache{s, dtype::bfloat16, {indices.size(), 16, 8, 128}};
  rs::any_array moved{s, dtype::bfloat16, cache.shape()};
  const std::int64_t traffic = 2 * cache.size_bytes();
  const rs::any_const_view swapped = cache.view().permute({0, 2, 1, 3});
  const rs::any_view heads_first = moved.view().reshape(swapped.shape());
  report(s, "gather 32 KiB pages", [&] { rs::gather(s, cache, moved, list, 0); }, traffic);
  report(
      s, "gather them by a host list", [&] { rs::gather(s, cache, moved, indices, 0); }, traffic);
  report(
      s, "gather them and swap two axes", [&] { rs::gather(s, swapped, heads_first, list, 0); },
      traffic);
  report(s, "scatter them", [&] { rs::scatter(s, cache, moved, list, 0); }, traffic);
  report(s, "fill them", [&] { rs::fill(s, moved, 1.5); }, traffic / 2);
}

void time_channel_map(const rs::stream& s) {
  std::vector<std::int64_t> indices(385);
  const rs::any_array list = shuffled_on_device(s, indices);
  const rs::any_array recording{s, dtype::int16, {300'000, 385}};
  rs::any_array mapped{s, dtype::int16, recording.shape()};
  report(
      s, "channel map of (300000, 385) int16", [&] { rs::gather(s, recording, mapped, list, 1); },
      2 * mapped.size_bytes());
}

}  // namespace

int main() try {
  const rs::stream s{rs::device::parse("cuda:0")};
  fmt::print("{}\n", s.device().info().name);
  time_halos(s);
  time_pages(s);
  time_channel_map(s);
  time_frames(s);
  time_interlacing(s, dtype::float32, 4);
  time_interlacing(s, dtype::uint8, 3);
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
