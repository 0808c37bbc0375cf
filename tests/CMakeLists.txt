# The folders mirror src/, and each is one program.
find_package(GTest REQUIRED)
find_package(hwy REQUIRED)
find_package(rapidcheck REQUIRED)
find_package(Threads REQUIRED)
include(GoogleTest)

file(GLOB support CONFIGURE_DEPENDS support/*.cpp)
add_library(restride_test_support STATIC ${support})
restride_configure_target(restride_test_support)
restride_join_sources(restride_test_support)
target_include_directories(restride_test_support PUBLIC . ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(restride_test_support PUBLIC GTest::gtest Threads::Threads PRIVATE rapidcheck)
if(CMAKE_CROSSCOMPILING)
  target_compile_definitions(restride_test_support PUBLIC RESTRIDE_TEST_IS_EMULATED)
endif()

# Makes restride_${name}_tests of a folder's tests, or of FILES. Those that are named for a back end
# are left out without it. A program that looks inside a library USES its objects.
function(add_test_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "FILES;USES")
  if(NOT arg_FILES)
    file(GLOB_RECURSE arg_FILES CONFIGURE_DEPENDS ${name}/*_test.cpp ${name}/*_test.cu)
  endif()
  foreach(backend IN ITEMS cuda opencl)
    string(TOUPPER ${backend} option)
    if(NOT RESTRIDE_WITH_${option})
      list(FILTER arg_FILES EXCLUDE REGEX "/${backend}_[^/]*$")
    endif()
  endforeach()
  set(target restride_${name}_tests)
  add_executable(${target} ${arg_FILES})
  restride_configure_target(${target})
  restride_join_sources(${target})
  # The long loops are in the support library; optimising assertions would only slow the build.
  target_compile_options(${target} PRIVATE
    $<$<COMPILE_LANGUAGE:CXX>:-O0> $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-O0>)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${target} PRIVATE restride_test_support ${arg_USES} GTest::gtest_main)
  if(RESTRIDE_WITH_CUDA)
    restride_configure_cuda_program(${target})
    target_compile_definitions(${target} PRIVATE RESTRIDE_HAS_CUDA)
  endif()
  # The devices are listed when the tests run, which need not be where they were built.
  gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES)
endfunction()

function(add_skipped_test name reason)
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E echo "Skipped: ${reason}")
  set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped")
endfunction()

add_test_program(platform USES restride::core)
add_test_program(core USES restride::core)
add_test_program(kernels USES restride_core_objects)
add_test_program(plan USES restride_core_objects)
add_test_program(backend USES restride_core_objects hwy::hwy)
add_test_program(runtime USES restride::core ${CMAKE_DL_LIBS})
add_test_program(ops USES restride::restride hwy::hwy)
if(RESTRIDE_WITH_CUDA)
  # One of its kernels lets the next start early.
  set_property(TARGET restride_ops_tests APPEND PROPERTY CUDA_ARCHITECTURES 90-real)
endif()
add_test_program(c USES restride::c restride::core)
add_test_program(io USES restride::restride PkgConfig::LIBZIP)
# It replaces the allocator.
add_test_program(leak FILES runtime/leaks.cpp USES restride_core_objects)
# On its own, so that the ThreadSanitizer build has little to compile.
add_test_program(threads FILES runtime/many_threads.cpp USES restride::core)

target_compile_options(restride_plan_tests PRIVATE -O2)  # Its references are brute force.
target_sources(restride_ops_tests PRIVATE backend/cpu/simd_target_environment.cpp)
target_compile_definitions(restride_ops_tests PRIVATE
  "RESTRIDE_STORED=\"${CMAKE_CURRENT_SOURCE_DIR}/stored\"")
foreach(below_best RANGE 1 3)
  set(name ops_on_simd_target_${below_best}_below_the_best)
  add_test(NAME ${name} COMMAND restride_ops_tests --gtest_filter=*/cpu)
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77
    ENVIRONMENT "RESTRIDE_TEST_SIMD_TARGET=${below_best};RESTRIDE_TEST_SCALE=0.1")
endforeach()

add_library(restride_fake_nvml MODULE probe/fake_nvml.cpp)
restride_configure_target(restride_fake_nvml)
add_test_program(probe USES restride_objects)
add_dependencies(restride_probe_tests restride_fake_nvml)
target_compile_definitions(restride_probe_tests PRIVATE
  "RESTRIDE_FAKE_NVML=\"$<TARGET_FILE:restride_fake_nvml>\""
  "RESTRIDE_RECORDED_REPORT=\"${CMAKE_CURRENT_SOURCE_DIR}/probe/h100.json\"")

if(TARGET restride_opengl_frame)
  find_package(OpenGL REQUIRED COMPONENTS OpenGL EGL)
  add_test_program(opengl USES restride::opengl OpenGL::OpenGL OpenGL::EGL)
  target_include_directories(restride_opengl_tests PRIVATE ${PROJECT_SOURCE_DIR}/examples)
endif()

# Oclgrind and ASan must each be the first library loaded. The other builds run it.
if(RESTRIDE_WITH_OPENCL AND NOT RESTRIDE_SANITIZE)
  find_program(RESTRIDE_OCLGRIND oclgrind)
  # Oclgrind looks for races on one thread, so each program's tests are dealt out in shards.
  function(add_oclgrind_test program shards)
    if(NOT RESTRIDE_OCLGRIND)
      add_skipped_test(${program}_under_oclgrind "Oclgrind is not installed")
      return()
    endif()
    math(EXPR last "${shards} - 1")
    foreach(shard RANGE ${last})
      set(name ${program}_under_oclgrind_${shard})
      add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -DOCLGRIND=${RESTRIDE_OCLGRIND} ${ARGN}
        -DTESTS=$<TARGET_FILE:restride_${program}_tests> -DLOG=${CMAKE_CURRENT_BINARY_DIR}/${name}.log
        -P ${CMAKE_CURRENT_SOURCE_DIR}/kernels/oclgrind_test.cmake)
      set_tests_properties(${name} PROPERTIES
        ENVIRONMENT "GTEST_TOTAL_SHARDS=${shards};GTEST_SHARD_INDEX=${shard}")
    endforeach()
  endfunction()
  add_oclgrind_test(kernels 4)
  add_oclgrind_test(ops 3 -DSCALE=0.05
    -DFILTER=batches.*/opencl_0:gathers.*/opencl_0:fills.*/opencl_0:joins.random*/opencl_0:rolls.random*/opencl_0:pad_modes.random*/opencl_0:blocks.random*/opencl_0:four_bit_blocks.random*/opencl_0:packing.random*/opencl_0:calibrations.random*/opencl_0:bins.random*/opencl_0:frames.random*/opencl_0:-*large*)
endif()

add_subdirectory(examples)
add_subdirectory(packaging)
if(RESTRIDE_BUILD_CLI)
  add_subdirectory(cli)
endif()
