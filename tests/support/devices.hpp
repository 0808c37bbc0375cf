#pragma once

#include <algorithm>
#include <string>

#include <gtest/gtest.h>

#include <restride/stream.hpp>

namespace restride::test {

/// A fixture with a stream, `s`, on the device under test.
struct device_test : testing::TestWithParam<device> {
  stream s{GetParam()};
};

inline std::string device_test_name(const testing::TestParamInfo<device>& info) {
  std::string name = info.param.to_string();
  std::ranges::replace(name, ':', '_');
  return name;
}

}  // namespace restride::test

/// Declares a suite whose `TEST_P`s run on every device present. Their names end in the device's,
/// so `--gtest_filter='*/cuda_0'` picks one.
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name.
#define RESTRIDE_SUITE_ON_EVERY_DEVICE(suite)                                       \
  using suite = ::restride::test::device_test;                                      \
  INSTANTIATE_TEST_SUITE_P(, suite, ::testing::ValuesIn(::restride::device::all()), \
                           ::restride::test::device_test_name)
// NOLINTEND(bugprone-macro-parentheses)
