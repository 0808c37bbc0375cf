#pragma once

#include <cuda_runtime_api.h>

#include <chrono>
#include <future>
#include <optional>

#include <gtest/gtest.h>

#include <restride/restride.hpp>

#define EXPECT_CUDA(call) EXPECT_EQ(call, cudaSuccess)

namespace restride::test {

/// A fixture with a stream, `s`, on cuda:0.
struct cuda_test : testing::Test {
  void SetUp() override {
    if (s.device().kind() != device_kind::cuda) GTEST_SKIP() << "needs a CUDA device";
  }

  stream s{device::best()};
};

/// Holds a stream's later work back until it is opened. So that a call which wrongly waits fails
/// its test and does not hang, it gives up after some seconds.
class gate {
 public:
  explicit gate(cudaStream_t held) { EXPECT_CUDA(cudaLaunchHostFunc(held, hold, this)); }
  gate(const gate&) = delete;
  gate& operator=(const gate&) = delete;
  ~gate() { open(); }

  /// Whether it was still closed.
  bool open() {
    if (!was_closed_) {
      opened_.set_value();
      was_closed_ = outcome_.get();
    }
    return *was_closed_;
  }

 private:
  static void hold(void* self) {
    auto& g = *static_cast<gate*>(self);
    const auto outcome = g.opened_.get_future().wait_for(std::chrono::seconds{3});
    std::promise<bool>{std::move(g.passed_)}.set_value(outcome == std::future_status::ready);
  }

  std::promise<void> opened_;
  std::promise<bool> passed_;
  std::future<bool> outcome_ = passed_.get_future();
  std::optional<bool> was_closed_;
};

}  // namespace restride::test
