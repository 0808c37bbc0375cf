#pragma once

#include <gtest/gtest.h>

/// Makes this test's death tests start the program afresh, since no thread or device survives a
/// fork.
#ifdef RESTRIDE_TEST_IS_EMULATED
#define RESTRIDE_DIE_IN_A_FRESH_PROCESS() GTEST_SKIP() << "an emulated program cannot start another"
#else
#define RESTRIDE_DIE_IN_A_FRESH_PROCESS() GTEST_FLAG_SET(death_test_style, "threadsafe")
#endif
