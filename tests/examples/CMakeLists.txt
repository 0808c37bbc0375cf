foreach(example IN ITEMS c_channels camera_frame graph opengl_frame stencil)
  if(TARGET restride_${example})
    add_test(NAME examples.${example} COMMAND restride_${example})
    set_tests_properties(examples.${example} PROPERTIES SKIP_RETURN_CODE 77)
  endif()
endforeach()

if(TARGET restride_demo)
  add_test(NAME examples.demo COMMAND restride_demo ${PROJECT_SOURCE_DIR}/docs/probe-h100.png)
endif()

if(TARGET restride_halo_exchange AND MPIEXEC_EXECUTABLE)
  add_test(NAME halo_exchange_on_four_ranks
    COMMAND ${CMAKE_COMMAND} -DMPIEXEC=${MPIEXEC_EXECUTABLE}
            -DEXAMPLE=$<TARGET_FILE:restride_halo_exchange> -DOUT=${CMAKE_CURRENT_BINARY_DIR}/grid
            -P ${CMAKE_CURRENT_SOURCE_DIR}/halo_exchange_test.cmake)
else()
  add_skipped_test(halo_exchange_on_four_ranks "MPI is not installed, or the examples are not built")
endif()

if(RESTRIDE_WITH_CUDA)
  add_library(restride_nvtx_tool MODULE ../platform/nvtx_tool.cpp)
  target_link_libraries(restride_nvtx_tool PRIVATE CUDA::toolkit)
  add_test(NAME nvtx.a_tool_sees_nested_ranges COMMAND restride_camera_frame cpu)
  set_tests_properties(nvtx.a_tool_sees_nested_ranges PROPERTIES
    ENVIRONMENT "NVTX_INJECTION64_PATH=$<TARGET_FILE:restride_nvtx_tool>"
    PASS_REGULAR_EXPRESSION "<restride:plan></>.*<restride:copy><restride:plan></></>")
endif()
