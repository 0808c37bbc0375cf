add_library(restride_stats_reference STATIC exact_stats.cpp)
restride_configure_target(restride_stats_reference)
target_link_libraries(restride_stats_reference PUBLIC restride_test_support)

add_executable(restride_stats_tests accuracy_test.cpp interface_test.cpp)
restride_configure_target(restride_stats_tests)
target_compile_options(restride_stats_tests PRIVATE -O0)
target_link_libraries(restride_stats_tests PRIVATE
  restride_stats_reference restride_test_files GTest::gtest_main Threads::Threads)
target_compile_definitions(restride_stats_tests PRIVATE
  "RESTRIDE_STORED=\"${PROJECT_SOURCE_DIR}/tests/stored\"")
if(RESTRIDE_WITH_CUDA)
  target_sources(restride_stats_tests PRIVATE graph_test.cpp)
  target_include_directories(restride_stats_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(restride_stats_tests PRIVATE CUDA::cudart_static)
endif()
gtest_discover_tests(restride_stats_tests
  DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES)

# Oclgrind runs the suite `kernels` of this program.
target_sources(restride_backend_tests PRIVATE kernel_test.cpp)
target_link_libraries(restride_backend_tests PRIVATE restride_stats_reference)
