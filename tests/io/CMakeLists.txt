add_library(restride_test_files STATIC files.cpp)
restride_configure_target(restride_test_files)
target_include_directories(restride_test_files PUBLIC "${PROJECT_SOURCE_DIR}/tests")

add_executable(restride_io_tests array_file_test.cpp npy_test.cpp npz_test.cpp text_test.cpp)
target_compile_options(restride_io_tests PRIVATE -O0)
restride_configure_target(restride_io_tests)
target_link_libraries(restride_io_tests
  PRIVATE restride::restride restride_test_files PkgConfig::LIBZIP GTest::gtest_main)
gtest_discover_tests(restride_io_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
