add_executable(restride_backend_tests kernel_test.cpp)
restride_configure_target(restride_backend_tests)
target_compile_options(restride_backend_tests PRIVATE -O0)
target_include_directories(restride_backend_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(restride_backend_tests PRIVATE restride_test_support GTest::gtest_main)
gtest_discover_tests(restride_backend_tests
  DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES)

if(RESTRIDE_WITH_CUDA)
  target_sources(restride_backend_tests PRIVATE cuda_architectures_test.cpp cuda_variants_test.cpp)
endif()

if(RESTRIDE_WITH_OPENCL)
  target_sources(restride_backend_tests PRIVATE opencl_device_test.cpp opencl_program_test.cpp)
  target_include_directories(restride_backend_tests SYSTEM PRIVATE ${RESTRIDE_OPENCL_INCLUDE_DIR})

  find_program(RESTRIDE_OCLGRIND oclgrind)
  if(RESTRIDE_SANITIZE)
    # Oclgrind and ASan must each be the first library loaded. The other builds run it.
  elseif(RESTRIDE_OCLGRIND)
    add_test(NAME kernels_under_oclgrind
      COMMAND ${CMAKE_COMMAND} -DOCLGRIND=${RESTRIDE_OCLGRIND}
              -DTESTS=$<TARGET_FILE:restride_backend_tests>
              -DLOG=${CMAKE_CURRENT_BINARY_DIR}/oclgrind.log
              -P ${CMAKE_CURRENT_SOURCE_DIR}/oclgrind_test.cmake)
  else()
    add_test(NAME kernels_under_oclgrind
      COMMAND ${CMAKE_COMMAND} -E echo "Skipped: Oclgrind is not installed")
    set_tests_properties(kernels_under_oclgrind PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped")
  endif()
endif()
