#pragma once

#include "backend/opencl/stream.hpp"  // First, because it picks the OpenCL version.

#include <optional>

#include <gtest/gtest.h>

#include "backend/access.hpp"

namespace restride::test {

/// A fixture on the first OpenCL device.
struct opencl_test : testing::Test {
  void SetUp() override {
    const detail::device_list& present = detail::opencl_devices();
    if (present.devices.empty()) GTEST_SKIP() << present.why_none;
    gpu = static_cast<detail::opencl::opencl_device*>(present.devices.front());
    s = stream{gpu->where()};
  }

  detail::opencl::opencl_device* gpu = nullptr;
  stream s{device::cpu()};
};

}  // namespace restride::test
