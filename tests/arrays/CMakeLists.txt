function(add_array_tests target)
  add_executable(${target} ${ARGN})
  restride_configure_target(${target})
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>
                         $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-O0>)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${target} PRIVATE restride::restride GTest::gtest_main Threads::Threads)
  gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES)
endfunction()

add_array_tests(restride_arrays_tests accessor_test.cpp print_test.cpp row_copy_test.cpp)
target_link_libraries(restride_arrays_tests PRIVATE restride_test_support)

add_array_tests(restride_leak_tests leak_test.cpp)
target_link_libraries(restride_leak_tests PRIVATE restride_test_support)

# On its own, so that the ThreadSanitizer build has little to compile.
add_array_tests(restride_threads_tests threads_test.cpp)

if(RESTRIDE_WITH_CUDA)
  target_compile_definitions(restride_leak_tests PRIVATE RESTRIDE_HAS_CUDA)
  target_link_libraries(restride_leak_tests PRIVATE CUDA::cudart_static)

  add_array_tests(restride_cuda_tests cuda_accessor_test.cu cuda_interop_test.cpp)
  restride_configure_cuda_program(restride_cuda_tests)
  target_link_libraries(restride_cuda_tests PRIVATE restride_test_support ${CMAKE_DL_LIBS})

  add_library(restride_nvtx_tool MODULE nvtx_tool.cpp)
  target_link_libraries(restride_nvtx_tool PRIVATE CUDA::toolkit)
  add_test(NAME nvtx.a_tool_sees_nested_ranges COMMAND restride_camera_frame cpu)
  set_tests_properties(nvtx.a_tool_sees_nested_ranges PROPERTIES
    ENVIRONMENT "NVTX_INJECTION64_PATH=$<TARGET_FILE:restride_nvtx_tool>"
    PASS_REGULAR_EXPRESSION "<restride:copy_plan></>.*<restride:copy><restride:plan></></>")
endif()

if(TARGET restride_opengl_frame)
  find_package(OpenGL REQUIRED COMPONENTS OpenGL EGL)
  add_array_tests(restride_opengl_tests opengl_test.cpp)
  target_include_directories(restride_opengl_tests PRIVATE ${PROJECT_SOURCE_DIR}/examples)
  target_link_libraries(restride_opengl_tests
    PRIVATE restride::opengl restride_test_support OpenGL::OpenGL OpenGL::EGL)
endif()

foreach(example IN ITEMS camera_frame graph opengl_frame stencil)
  if(TARGET restride_${example})
    add_test(NAME examples.${example} COMMAND restride_${example})
    set_tests_properties(examples.${example} PROPERTIES SKIP_RETURN_CODE 77)
  endif()
endforeach()

if(TARGET restride_demo)
  add_test(NAME examples.demo COMMAND restride_demo ${PROJECT_SOURCE_DIR}/docs/probe-h100.png)
endif()
