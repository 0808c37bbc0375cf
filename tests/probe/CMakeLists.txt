add_library(restride_fake_nvml MODULE fake_nvml.cpp)
restride_configure_target(restride_fake_nvml)

add_executable(restride_probe_tests measure_test.cpp report_test.cpp)
restride_configure_target(restride_probe_tests)
target_compile_options(restride_probe_tests PRIVATE -O0)
target_include_directories(restride_probe_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(restride_probe_tests PRIVATE
  "RESTRIDE_FAKE_NVML=\"$<TARGET_FILE:restride_fake_nvml>\""
  "RESTRIDE_RECORDED_REPORT=\"${CMAKE_CURRENT_SOURCE_DIR}/h100.json\"")
target_link_libraries(restride_probe_tests
  PRIVATE restride_test_support restride_test_files GTest::gtest_main)
add_dependencies(restride_probe_tests restride_fake_nvml)
gtest_discover_tests(restride_probe_tests
  DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES)
