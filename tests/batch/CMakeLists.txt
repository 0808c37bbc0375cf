add_executable(restride_batch_tests batch_test.cpp fill_test.cpp gather_test.cpp)
restride_configure_target(restride_batch_tests)
target_compile_options(restride_batch_tests PRIVATE -O0)
target_include_directories(restride_batch_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(restride_batch_tests PRIVATE restride_test_support GTest::gtest_main)
# One process, so that each OpenCL program is built once.
add_test(NAME batches_gathers_and_fills COMMAND restride_batch_tests)

if(RESTRIDE_WITH_CUDA)
  target_sources(restride_batch_tests PRIVATE capture_test.cpp)
  target_link_libraries(restride_batch_tests PRIVATE CUDA::cudart_static)
endif()

# Oclgrind and ASan must each be the first library loaded.
if(RESTRIDE_WITH_OPENCL AND RESTRIDE_OCLGRIND AND NOT RESTRIDE_SANITIZE)
  add_test(NAME batch_kernels_under_oclgrind
    COMMAND ${CMAKE_COMMAND} -DOCLGRIND=${RESTRIDE_OCLGRIND}
            -DTESTS=$<TARGET_FILE:restride_batch_tests> -DSCALE=0.05
            -DFILTER=*/opencl_0:-*large*:*one_launch_can_number*
            -DLOG=${CMAKE_CURRENT_BINARY_DIR}/oclgrind.log
            -P ${PROJECT_SOURCE_DIR}/tests/backend/oclgrind_test.cmake)
endif()

if(TARGET restride_halo_exchange AND MPIEXEC_EXECUTABLE)
  add_test(NAME halo_exchange_on_four_ranks
    COMMAND ${CMAKE_COMMAND} -DMPIEXEC=${MPIEXEC_EXECUTABLE}
            -DEXAMPLE=$<TARGET_FILE:restride_halo_exchange> -DOUT=${CMAKE_CURRENT_BINARY_DIR}/grid
            -P ${CMAKE_CURRENT_SOURCE_DIR}/halo_exchange_test.cmake)
else()
  add_test(NAME halo_exchange_on_four_ranks
    COMMAND ${CMAKE_COMMAND} -E echo "Skipped: MPI is not installed, or the examples are not built")
  set_tests_properties(halo_exchange_on_four_ranks PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped")
endif()
