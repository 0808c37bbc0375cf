// RESTRIDE_TEST_SIMD_TARGET=N runs a whole test program on the SIMD target N places below the best.

#include <cstdlib>
#include <iostream>
#include <string>

#include <gtest/gtest.h>

#include "backend/cpu/kernels.hpp"
#include "backend/cpu/runnable_targets.hpp"

namespace restride::test {
namespace {

constexpr int skipped_status = 77;

class simd_target_environment : public testing::Environment {
  void SetUp() override {
    const char* const wanted = std::getenv("RESTRIDE_TEST_SIMD_TARGET");
    if (wanted == nullptr) return;
    const auto targets = simd_targets();
    const std::size_t index = std::stoul(wanted);
    if (index >= targets.size()) {
      std::cout << "Skipped: this processor has only " << targets.size() << " SIMD targets\n";
      std::exit(skipped_status);
    }
    hwy::SetSupportedTargetsForTest(targets[index]);
    ASSERT_STREQ(detail::cpu::best_move_kernels().target, hwy::TargetName(targets[index]));
    std::cout << "SIMD target: " << hwy::TargetName(targets[index]) << '\n';
  }
};

const auto* const registered = testing::AddGlobalTestEnvironment(new simd_target_environment);

}  // namespace
}  // namespace restride::test
