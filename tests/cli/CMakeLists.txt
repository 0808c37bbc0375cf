find_package(nlohmann_json 3.9 REQUIRED)

add_executable(restride_cli_tests
  bench_test.cpp
  command_test.cpp
  output_test.cpp
  probe_test.cpp
  files_test.cpp
  show_test.cpp
  stats_test.cpp
  tables_test.cpp
  tool.cpp)
restride_configure_target(restride_cli_tests)
restride_join_sources(restride_cli_tests)
target_link_libraries(restride_cli_tests
  PRIVATE restride_cli_core restride_test_support nlohmann_json::nlohmann_json GTest::gtest_main)
target_compile_definitions(restride_cli_tests
  PRIVATE "RESTRIDE_BUILT_CLI=\"$<TARGET_FILE:restride_cli>\"")
# The work is done in the tool and its library, so optimising these would only slow the build.
target_compile_options(restride_cli_tests PRIVATE -O0)
add_dependencies(restride_cli_tests restride_cli)
gtest_discover_tests(restride_cli_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)

# A sanitized library cannot be linked into an ordinary program.
if(NOT RESTRIDE_SANITIZE)
  add_test(NAME Install.WorksFromAMovedPrefix
    COMMAND "${CMAKE_COMMAND}"
      "-Dsource_dir=${PROJECT_SOURCE_DIR}"
      "-Dbuild_dir=${PROJECT_BINARY_DIR}"
      "-Dscratch=${CMAKE_CURRENT_BINARY_DIR}/install_test"
      "-Dconfig=$<CONFIG>"
      "-Dgenerator=${CMAKE_GENERATOR}"
      "-Dcompiler=${CMAKE_CXX_COMPILER}"
      "-Dcuda_compiler=${CMAKE_CUDA_COMPILER}"
      "-Dlib_dir=${CMAKE_INSTALL_LIBDIR}"
      "-Dbin_dir=${CMAKE_INSTALL_BINDIR}"
      -P "${CMAKE_CURRENT_SOURCE_DIR}/install_test.cmake")
endif()
