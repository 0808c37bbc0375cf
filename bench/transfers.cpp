// Transfers between the host and a CUDA device, each as a ratio to the runtime's own plain copy of
// as many bytes. For pinned boxes it also times each of the two ways that restride chooses between.

#include <cuda_runtime_api.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <exception>
#include <functional>
#include <vector>

#include <fmt/core.h>

#include <restride/restride.hpp>

#include "backend/access.hpp"
#include "backend/pinned_bus.hpp"
#include "core/placement.hpp"
#include "plan/common/simplify.hpp"

namespace rs = restride;

namespace {

constexpr std::int64_t box_bytes = std::int64_t{64} << 20;
constexpr std::int64_t pageable_bytes = 256'000'000;
constexpr int repeats = 7;

using work = std::function<void()>;

void check(cudaError_t status) {
  if (status != cudaSuccess) throw rs::device_error{cudaGetErrorString(status)};
}

/// The median, by the host's clock, from the call until the stream is idle.
double seconds_for(const rs::stream& s, const work& transfer) {
  std::vector<double> times;
  for (int round = 0; round <= repeats; ++round) {
    const auto start = std::chrono::steady_clock::now();
    transfer();
    s.synchronize();
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    if (round > 0) times.push_back(taken.count());
  }
  std::ranges::sort(times);
  return times[repeats / 2];
}

void fill_with_noise(void* data, std::int64_t bytes) {
  auto* const words = static_cast<std::uint64_t*>(data);
  for (std::int64_t i = 0; i < bytes / 8; ++i) words[i] = (i + 1) * 0x9e3779b97f4a7c15U;
}

/// Through the CPU's copy and the staged download, neither of which the pinned routes use.
void require_equal(const rs::stream& s, const rs::any_const_view& a, const rs::any_const_view& b) {
  const rs::stream host{rs::device::cpu()};
  rs::any_array first{host, b.dtype(), a.shape(), rs::uninitialized};
  rs::any_array second{host, b.dtype(), a.shape(), rs::uninitialized};
  rs::copy(s, a, first);
  rs::copy(s, b, second);
  if (std::memcmp(first.data(), second.data(), first.size_bytes()) != 0) {
    throw rs::error{"a transfer wrote wrong bytes"};
  }
}

class pinned_bench {
 public:
  explicit pinned_bench(const rs::stream& s)
      : s_{s},
        host_{s, rs::dtype::uint8, {6 * box_bytes}, rs::pinned | rs::uninitialized},
        device_{s, rs::dtype::uint8, {6 * box_bytes}} {
    fill_with_noise(host_.data(), host_.size_bytes());
  }

  void run(const std::string& name, const rs::layout& on_host, const rs::layout& on_device) {
    const rs::any_view host = host_.view().as_strided(on_host);
    const rs::any_view device = device_.view().as_strided(on_device);
    fmt::print("{:<44}", name);
    time(host, device, host_.data(), device_.data(), host.size_bytes());
    time(device, host, device_.data(), host_.data(), host.size_bytes());
    fmt::print("\n");
  }

 private:
  void time(const rs::any_view& from, const rs::any_view& to, void* dense_from, void* dense_to,
            std::int64_t bytes) {
    const double dense = seconds_for(s_, [&] {
      check(cudaMemcpyAsync(dense_to, dense_from, bytes, cudaMemcpyDefault,
                            rs::cuda::native_handle(s_)));
    });
    const double chosen = seconds_for(s_, [&] { rs::copy(s_, from, to); });
    require_equal(s_, from, to);

    const auto on_gpu = [&](const rs::any_view& v) {
      return rs::detail::make_view<rs::any_view>({s_.device(), v.data()}, v.layout());
    };
    const double kernel = seconds_for(s_, [&] { rs::copy(s_, on_gpu(from), on_gpu(to)); });
    const auto problem = rs::detail::simplify(from.layout(), to.layout(), {});
    std::string engine = "-";
    if (const auto rows = rs::detail::as_row_copy(problem)) {
      engine = fmt::format(
          "{:.2f}", dense / seconds_for(s_, [&] {
                      rs::detail::backend_of(s_.device())
                          .bus()
                          ->copy_rows(rs::detail::access::backend(s_),
                                      rs::detail::first_element(from) + problem.source_shift,
                                      rs::detail::first_element(to) + problem.destination_shift,
                                      *rows);
                    }));
    }
    fmt::print(" | {:5.1f} {:5.2f} {:>6} {:6.2f}", static_cast<double>(bytes) / dense / 1e9,
               dense / chosen, engine, dense / kernel);
  }

  rs::stream s_;
  rs::any_array host_;
  rs::any_array device_;
};

void time_pinned(const rs::stream& s) {
  fmt::print("{0:<44} | {1} | {1}\n", "pinned: upload, then download", " GB/s ratio engine kernel");
  pinned_bench bench{s};
  const auto rows = [&](std::int64_t row, std::int64_t host_pitch, std::int64_t offset) {
    const rs::dims shape{box_bytes / row, row};
    bench.run(fmt::format("rows of {}, host pitch {}, offset {}", row, host_pitch, offset),
              {rs::dtype::uint8, shape, {host_pitch, 1}, offset},
              {rs::dtype::uint8, shape, {(row + 255) / 128 * 128, 1}});
  };
  for (const std::int64_t row : {64, 128, 256, 512, 1024, 4096, 65536}) rows(row, 2 * row, 0);
  for (const std::int64_t row : {256, 512, 1024, 4096}) rows(row, 2 * row, 64);
  for (const std::int64_t row : {256, 300, 1000, 2000, 5000}) rows(row, row + 100, 12);
  rows(257, 401, 3);
  for (const std::int64_t row : {256, 300, 1000}) rows(row, row, 0);

  const rs::dtype real = rs::dtype::float32;
  for (const std::int64_t width : {64, 256}) {
    const std::int64_t depth = box_bytes / 4 / 256 / width;
    const rs::layout box =
        rs::layout{real, {depth, 300, 2 * width}}.slice(1, 8, 264).slice(2, 0, width);
    bench.run(fmt::format("3-D box, rows of {}", 4 * width), box, box);
    bench.run(fmt::format("3-D box, rows of {}, device dense", 4 * width), box,
              {real, box.shape()});
    bench.run(fmt::format("3-D box, rows of {}, flipped", 4 * width), box.flip(1), box);
  }
  const rs::layout box =
      rs::layout{real, {32, 40, 300, 128}}.slice(1, 0, 32).slice(2, 0, 256).slice(3, 0, 64);
  bench.run("4-D box, rows of 256", box, box);
  const rs::layout square{real, {4096, 4096}};
  bench.run("transposed float32", square, square.permute({1, 0}));
  bench.run("interlaced uint8, planar float32", {rs::dtype::uint8, {4096, 4096, 3}},
            rs::layout{real, {3, 4096, 4096}}.permute({1, 2, 0}));
}

void time_pageable(const rs::stream& s) {
  std::vector<std::byte> bytes(2 * pageable_bytes);
  fill_with_noise(bytes.data(), std::ssize(bytes));
  rs::any_array device{s, rs::dtype::uint8, {pageable_bytes / 4000, 4000}};
  const auto time = [&](const char* name, std::int64_t pitch, bool upload) {
    const auto host = rs::host_view(bytes.data(), {device.dtype(), device.shape(), {pitch, 1}});
    const rs::any_view from = upload ? host : device.view();
    const rs::any_view to = upload ? device.view() : host;
    const double plain = seconds_for(s, [&] {
      check(cudaMemcpy(to.data(), from.data(), pageable_bytes, cudaMemcpyDefault));
      check(cudaStreamSynchronize(nullptr));
    });
    const double staged = seconds_for(s, [&] { rs::copy(s, from, to); });
    require_equal(s, from, to);
    fmt::print("{:<44} | {:10.1f} {:8.1f} {:5.2f}\n", name, pageable_bytes / plain / 1e9,
               pageable_bytes / staged / 1e9, plain / staged);
  };
  fmt::print("\n{:<44} | cudaMemcpy restride ratio\n", "pageable, 256 MB, in GB/s");
  time("upload", 4000, true);
  time("download", 4000, false);
  time("upload of rows of 4000", 8000, true);
  time("download of rows of 4000", 8000, false);
}

}  // namespace

int main() try {
  const rs::stream s{rs::device::parse("cuda:0")};
  fmt::print("{}\n", s.device().info().name);
  time_pageable(s);
  time_pinned(s);
} catch (const std::exception& failure) {
  fmt::print(stderr, "{}\n", failure.what());
  return 1;
}
