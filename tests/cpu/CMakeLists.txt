find_package(hwy REQUIRED)

add_executable(restride_cpu_tests plan_test.cpp threads_test.cpp tiled_copy_test.cpp)
restride_configure_target(restride_cpu_tests)
target_compile_options(restride_cpu_tests PRIVATE -O0)
target_include_directories(restride_cpu_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(restride_cpu_tests PRIVATE
  restride_test_support GTest::gtest_main hwy::hwy Threads::Threads)
gtest_discover_tests(restride_cpu_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES)

# The tests of the public interface run again on each of the other SIMD targets.
target_sources(restride_api_tests PRIVATE simd_target_environment.cpp)
target_include_directories(restride_api_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(restride_api_tests PRIVATE hwy::hwy)
foreach(below_best RANGE 1 3)
  set(name api_on_simd_target_${below_best}_below_the_best)
  add_test(NAME ${name} COMMAND restride_api_tests --gtest_filter=*/cpu)
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT "RESTRIDE_TEST_SIMD_TARGET=${below_best};RESTRIDE_TEST_SCALE=0.1"
    SKIP_RETURN_CODE 77)
endforeach()
