add_executable(restride_api_tests
  array_test.cpp cast_test.cpp copy_test.cpp float_mode_test.cpp known_faults_test.cpp
  overlap_test.cpp refusal_test.cpp stream_test.cpp view_test.cpp)
restride_configure_target(restride_api_tests)
# The long loops are in the support library; optimising assertions would only slow the build.
target_compile_options(restride_api_tests PRIVATE -O0)
target_link_libraries(restride_api_tests PRIVATE
  restride_test_support GTest::gtest_main Threads::Threads)
# The devices are listed when the tests run, which need not be where they were built.
gtest_discover_tests(restride_api_tests
  DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES)
