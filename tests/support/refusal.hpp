#pragma once

#include <functional>
#include <initializer_list>
#include <string_view>

#include <gtest/gtest.h>

namespace restride::test {

/// Whether `call` throws an `Error` whose message holds all of `words`.
template <class Error>
testing::AssertionResult is_refused(const std::function<void()>& call,
                                    std::initializer_list<std::string_view> words) {
  try {
    call();
  } catch (const Error& refusal) {
    const std::string_view message = refusal.what();
    for (const auto word : words) {
      if (message.find(word) == std::string_view::npos) {
        return testing::AssertionFailure() << '"' << message << "\" lacks \"" << word << '"';
      }
    }
    return testing::AssertionSuccess();
  } catch (const std::exception& other) {
    return testing::AssertionFailure() << "an error of another type: " << other.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace restride::test

/// Expects `expression` to throw an `error_type` whose message holds each remaining argument.
#define EXPECT_REFUSED(expression, error_type, ...) \
  EXPECT_TRUE(::restride::test::is_refused<error_type>([&] { (void)(expression); }, {__VA_ARGS__}))
