#include <gtest/gtest.h>

#include "backend/cuda/architectures.hpp"

namespace restride::test {
namespace {

using detail::cuda::code_for;
using enum detail::cuda::code_form;

TEST(CudaArchitectures, SayWhichCardsHaveCode) {
  for (const int card : {75, 80, 86, 89, 90})
    EXPECT_EQ(code_for("75-real,80-real,90", card), machine) << card;
  for (const int card : {100, 110, 120})
    EXPECT_EQ(code_for("75-real,80-real,90", card), ptx) << card;
  for (const int card : {52, 61, 70, 72, 87})
    EXPECT_EQ(code_for("75-real,80-real,90", card), none) << card;
  EXPECT_EQ(code_for("80-real,87-real", 87), machine);
  EXPECT_EQ(code_for("80", 87), ptx);
  EXPECT_EQ(code_for("80-real", 90), none);
  EXPECT_EQ(code_for("86-real", 80), none);
  EXPECT_EQ(code_for("90a", 100), none);
  EXPECT_EQ(code_for("100f", 103), machine);
  EXPECT_EQ(code_for("75-virtual", 75), ptx);
  EXPECT_EQ(code_for("native", 90), machine);
  EXPECT_EQ(code_for("all", 70), none);
}

}  // namespace
}  // namespace restride::test
