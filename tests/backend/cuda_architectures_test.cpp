#include <gtest/gtest.h>

#include "backend/cuda/architectures.hpp"

namespace restride::test {
namespace {

using detail::cuda::has_code_for;

TEST(CudaArchitectures, SayWhichCardsHaveCode) {
  for (const int card : {75, 80, 86, 89, 90, 100, 120})
    EXPECT_TRUE(has_code_for("75-real,80-real,90", card)) << card;
  for (const int card : {52, 61, 70, 72})
    EXPECT_FALSE(has_code_for("75-real,80-real,90", card)) << card;
  EXPECT_FALSE(has_code_for("80-real", 90));
  EXPECT_FALSE(has_code_for("86-real", 80));
  EXPECT_FALSE(has_code_for("90a", 100));
  EXPECT_TRUE(has_code_for("75-virtual", 120));
  EXPECT_TRUE(has_code_for("native", 90));
  EXPECT_FALSE(has_code_for("all", 70));
}

}  // namespace
}  // namespace restride::test
