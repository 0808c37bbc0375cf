// The only file that includes RapidCheck, which is slow to compile.

#include "support/property.hpp"

#include <algorithm>
#include <cstdlib>
#include <random>
#include <sstream>
#include <string>
#include <string_view>

#include <rapidcheck.h>
#include <rapidcheck/detail/TestListenerAdapter.h>

namespace restride::test {
namespace {

std::string setting(const char* name, const char* absent) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : absent;
}

std::uint64_t seed_of_this_test() {
  const std::string_view name = testing::UnitTest::GetInstance()->current_test_info()->name();
  std::uint64_t seed = test_seed();
  for (const char letter : name.substr(0, name.find('/'))) seed = seed * 131 + letter;
  return seed;
}

std::int64_t shrinkable_draw(std::int64_t bound) {
  // At the nominal size the whole range is used from the first case on.
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<std::int64_t>(0, bound));
}

}  // namespace

std::uint64_t test_seed() {
  static const std::uint64_t seed = std::stoull(setting("RESTRIDE_TEST_SEED", "1"));
  return seed;
}

int scaled(int count) {
  static const double scale = std::stod(setting("RESTRIDE_TEST_SCALE", "1"));
  return std::max(1, static_cast<int>(count * scale));
}

dice::dice(std::uint64_t seed)
    : draw_{[random = std::mt19937_64{seed}](std::int64_t bound) mutable {
        return static_cast<std::int64_t>(random() % static_cast<std::uint64_t>(bound));
      }} {}

testing::AssertionResult for_all(int count,
                                 const std::function<testing::AssertionResult(dice&)>& property) {
  const auto one_case = [&] {
    dice roll{shrinkable_draw};
    const auto outcome = property(roll);
    using rc::detail::CaseResult;
    return CaseResult{outcome ? CaseResult::Type::Success : CaseResult::Type::Failure,
                      outcome.message()};
  };
  // RapidCheck's public entry point takes its seed and count from the environment only.
  rc::detail::TestParams parameters;
  parameters.seed = seed_of_this_test();
  parameters.maxSuccess = scaled(count);
  rc::detail::TestListenerAdapter silent;
  const auto result =
      rc::detail::checkProperty(rc::detail::toProperty(one_case), {}, parameters, silent, {});

  if (result.is<rc::detail::SuccessResult>()) return testing::AssertionSuccess();
  std::ostringstream message;
  if (rc::detail::FailureResult failure; result.match(failure)) {
    message << failure.description;
  } else {
    rc::detail::printResultMessage(result, message);
  }
  return testing::AssertionFailure() << message.str() << "\n  RESTRIDE_TEST_SEED=" << test_seed();
}

}  // namespace restride::test
