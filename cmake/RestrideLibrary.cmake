# How restride's libraries are put together.

# Makes and installs restride::NAME, which uses the libraries that follow. Its code goes into
# ${target}_objects, which a test links in its place to reach what is hidden.
function(restride_add_library target name)
  set(objects ${target}_objects)
  add_library(${objects} OBJECT)
  restride_configure_target(${objects})
  set_target_properties(${objects} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_include_directories(${objects} PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${objects} PUBLIC ${ARGN} fmt::fmt)
  target_compile_options(${objects} PRIVATE -fno-semantic-interposition)

  add_library(${target} SHARED)
  add_library(restride::${name} ALIAS ${target})
  restride_configure_target(${target})
  string(REPLACE "_" "-" file_name ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name} OUTPUT_NAME ${file_name}
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
    INSTALL_RPATH "$ORIGIN" RESTRIDE_EXPORTS ${PROJECT_SOURCE_DIR}/cmake/exports.map
    LINK_DEPENDS $<TARGET_PROPERTY:RESTRIDE_EXPORTS>)
  target_include_directories(${target} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${target} PUBLIC ${ARGN} PRIVATE $<BUILD_INTERFACE:${objects}>)
  # The standard library's templates ask to be exported, whatever they are instantiated with.
  target_link_options(${target} PRIVATE LINKER:--version-script=$<TARGET_PROPERTY:RESTRIDE_EXPORTS>)
  install(TARGETS ${target} EXPORT restride-targets)
endfunction()

# Adds every C++ file under these folders.
function(restride_add_folders target)
  list(TRANSFORM ARGN APPEND /*.cpp)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ARGN})
  target_sources(${target}_objects PRIVATE ${sources})
  restride_join_sources(${target}_objects)
endfunction()

# Compiles kernels for every architecture.
function(restride_add_cuda_kernels target)
  set(kernels ${target}_cuda_kernels)
  add_library(${kernels} STATIC ${ARGN})
  target_include_directories(${kernels} PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  set_target_properties(${kernels} PROPERTIES CUDA_STANDARD 17 POSITION_INDEPENDENT_CODE ON
    CUDA_VISIBILITY_PRESET hidden CUDA_ARCHITECTURES "${RESTRIDE_CUDA_ARCHITECTURES}")
  # Contraction would change the bits of a conversion. Diagnostic 128 is for code that a variant
  # does not reach, and the bodies have no `if constexpr` to hide it with.
  target_compile_options(${kernels} PRIVATE --fmad=false -diag-suppress=128 -Xfatbin=-compress-all)
  target_link_libraries(${kernels} PUBLIC CUDA::cudart_static)
  target_compile_definitions(${target}_objects PRIVATE RESTRIDE_HAS_CUDA)
  target_link_libraries(${target}_objects PRIVATE ${kernels})
endfunction()

# Joins the prelude and these files of `folder` into one OpenCL program's source, as ${name}.inc.
function(restride_embed_program target name folder)
  list(TRANSFORM ARGN PREPEND ${folder}/)
  set(common ${PROJECT_SOURCE_DIR}/src/kernels/common)
  set(inputs ${common}/prelude.cl ${common}/float8.h ${ARGN})
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${name}.inc)
  set(script ${PROJECT_SOURCE_DIR}/cmake/EmbedText.cmake)
  add_custom_command(OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} "-DINPUTS=${inputs}" -DOUTPUT=${output} -P ${script}
    DEPENDS ${inputs} ${script} VERBATIM)
  add_custom_target(restride_${name}_source DEPENDS ${output})
  add_dependencies(${target}_objects restride_${name}_source)
  target_compile_definitions(${target}_objects PRIVATE RESTRIDE_HAS_OPENCL)
  target_include_directories(${target}_objects PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
  target_include_directories(${target}_objects SYSTEM PUBLIC ${RESTRIDE_OPENCL_INCLUDE_DIR})
endfunction()
