# Build options, and the compiler settings that all of restride's own targets share.

if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the tests" OFF)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
endif()
option(RESTRIDE_CORE_ONLY "Build only restride::core, which has no files and no probe" OFF)
include(CMakeDependentOption)
cmake_dependent_option(RESTRIDE_BUILD_CLI "Build the restride command" ${PROJECT_IS_TOP_LEVEL}
                       "NOT RESTRIDE_CORE_ONLY" OFF)
cmake_dependent_option(RESTRIDE_BUILD_PYTHON "Build the Python module" OFF
                       "NOT RESTRIDE_CORE_ONLY" OFF)
option(RESTRIDE_WERROR "Treat warnings as errors" OFF)
set(RESTRIDE_CUDA AUTO CACHE STRING "Build the CUDA back end: ON, OFF or AUTO")
set(RESTRIDE_OPENCL AUTO CACHE STRING "Build the OpenCL back end: ON, OFF or AUTO")
set(RESTRIDE_SANITIZE "" CACHE STRING "Sanitizers for the host code, such as address,undefined")

# Compiles the C++ files of each folder together, since reading headers is most of the work of the
# compiler and of clang-tidy. So the private names of one folder must differ.
function(restride_join_sources target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  get_target_property(base ${target} SOURCE_DIR)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY "${base}" NORMALIZE)
    # Highway's kernels include themselves once for each target, and NDEBUG must come first.
    file(STRINGS "${source}" stands_alone REGEX "foreach_target\\.h|#undef NDEBUG")
    if(NOT stands_alone)
      cmake_path(GET source PARENT_PATH folder)
      file(RELATIVE_PATH folder "${PROJECT_SOURCE_DIR}" "${folder}")
      string(MAKE_C_IDENTIFIER "${folder}" group)
      set_source_files_properties("${source}" TARGET_DIRECTORY ${target} PROPERTIES UNITY_GROUP ${group})
    endif()
  endforeach()
  # GCC takes an included source for a header, where types of an unnamed namespace are suspect.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
endfunction()

function(restride_configure_target target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF)
  # Contraction would fuse a multiply and an add on some processors only, and change the bits.
  set(flags -Wall -Wextra -Wpedantic -Wshadow -ffp-contract=off)
  if(RESTRIDE_WERROR)
    list(APPEND flags -Werror)
  endif()
  if(RESTRIDE_SANITIZE)
    list(APPEND flags -fsanitize=${RESTRIDE_SANITIZE} -fno-sanitize-recover=all
         -fno-omit-frame-pointer)
    target_link_options(${target} PRIVATE -fsanitize=${RESTRIDE_SANITIZE})
  endif()
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${flags}>")
endfunction()
