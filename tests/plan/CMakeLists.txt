add_executable(restride_plan_tests
  boxes_test.cpp
  gpu_plan_test.cpp
  neighbours_test.cpp
  overlap_test.cpp
  simplify_test.cpp
  split_copy_test.cpp)
restride_configure_target(restride_plan_tests)
target_include_directories(restride_plan_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(restride_plan_tests PRIVATE restride_test_support GTest::gtest_main)
gtest_discover_tests(restride_plan_tests DISCOVERY_MODE PRE_TEST)
