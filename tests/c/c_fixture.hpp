#pragma once

#include <cstdint>
#include <numeric>
#include <string_view>
#include <vector>

#include <gtest/gtest.h>

#include <restride/restride.h>

#include "support/devices.hpp"

#define EXPECT_OK(call) EXPECT_EQ(call, RESTRIDE_OK) << restride_last_error()

/// Expects this status, and a message that holds `words`.
#define EXPECT_STATUS(call, status, words) \
  EXPECT_TRUE(::restride::test::failed(call, status, words))

namespace restride::test {

using extents = std::vector<std::int64_t>;

inline constexpr restride_device host{};

inline testing::AssertionResult failed(restride_status status, restride_status expected,
                                       std::string_view words) {
  const std::string_view message = restride_last_error();
  if (status == expected && message.find(words) != std::string_view::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "status " << status << ": " << message;
}

/// 1, 2, 3 and so on.
template <class T>
std::vector<T> counting(std::size_t count) {
  std::vector<T> values(count);
  std::iota(values.begin(), values.end(), T{1});
  return values;
}

inline restride_view on_host(const void* data, std::int32_t type, const extents& shape) {
  restride_view view{};
  EXPECT_OK(restride_view_row_major(host, data, type, shape.size(), shape.data(), &view));
  return view;
}

/// A C stream, `s`, on the device under test.
class c_test : public testing::TestWithParam<device> {
 protected:
  c_test() {
    EXPECT_OK(restride_device_parse(GetParam().to_string().c_str(), &where));
    EXPECT_OK(restride_stream_create(where, &s));
  }
  ~c_test() override {
    for (restride_array* each : arrays_) EXPECT_OK(restride_array_destroy(each));
    EXPECT_OK(restride_stream_destroy(s));
  }

  /// A pitched array, full of a value that no test expects.
  restride_view poisoned(std::int32_t type, const extents& shape) {
    restride_view view{};
    EXPECT_OK(restride_array_create(s, type, shape.size(), shape.data(), RESTRIDE_PITCHED,
                                    &arrays_.emplace_back()));
    EXPECT_OK(restride_array_view(arrays_.back(), &view));
    EXPECT_OK(restride_fill(s, &view, RESTRIDE_FLOAT64, &poison));
    return view;
  }

  restride_view upload(const std::vector<double>& values, std::int32_t type, const extents& shape) {
    const restride_view from = on_host(values.data(), RESTRIDE_FLOAT64, shape);
    const restride_view to = poisoned(type, shape);
    EXPECT_OK(restride_copy(s, &from, &to, nullptr));
    return to;
  }

  std::vector<double> download(const restride_view& from) {
    const extents shape(from.shape, from.shape + from.rank);
    std::vector<double> values(std::reduce(shape.begin(), shape.end(), 1L, std::multiplies{}));
    const restride_view to = on_host(values.data(), RESTRIDE_FLOAT64, shape);
    EXPECT_OK(restride_copy(s, &from, &to, nullptr));
    EXPECT_OK(restride_stream_synchronize(s));
    return values;
  }

  static constexpr double poison = 112;
  restride_device where{};
  restride_stream* s = nullptr;

 private:
  std::vector<restride_array*> arrays_;
};

}  // namespace restride::test
