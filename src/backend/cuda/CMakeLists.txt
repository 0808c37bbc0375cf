# Compiles kernels for every architecture, into `target`.
function(restride_add_cuda_kernels target)
  set(kernels ${target}_cuda_kernels)
  add_library(${kernels} OBJECT ${ARGN})
  target_include_directories(${kernels} PRIVATE
    ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  set_target_properties(${kernels} PROPERTIES CUDA_STANDARD 17 POSITION_INDEPENDENT_CODE ON
    CUDA_ARCHITECTURES "${RESTRIDE_CUDA_ARCHITECTURES}")
  # Contraction would change the bits of a conversion. Diagnostic 128 is for code that a variant
  # does not reach, and the bodies have no `if constexpr` to hide it with.
  target_compile_options(${kernels} PRIVATE --fmad=false -diag-suppress=128 -Xfatbin=-compress-all)
  target_sources(${target} PRIVATE $<TARGET_OBJECTS:${kernels}>)
  target_compile_definitions(${target} PRIVATE RESTRIDE_HAS_CUDA)
  target_link_libraries(${target} PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
endfunction()

restride_add_cuda_kernels(restride_core
  batch_kernels.cu
  move_kernels.cu
  narrow_conversion_kernels.cu
  stats_kernels.cu
  wide_conversion_kernels.cu)

target_sources(restride_core PRIVATE
  architectures.cpp
  borrowed_stream.cpp
  copy.cpp
  device.cpp
  index_faults.cpp
  interop.cpp
  kernel_list.cpp
  launch_list.cpp
  memory_pool.cpp
  pinned_bus.cpp
  pointers.cpp
  retention.cpp
  runtime.cpp
  stats.cpp
  stream.cpp)
list(JOIN RESTRIDE_CUDA_ARCHITECTURES "," architectures)
set_source_files_properties(device.cpp TARGET_DIRECTORY restride_core PROPERTIES
  COMPILE_DEFINITIONS "RESTRIDE_CUDA_ARCHITECTURES=\"${architectures}\"")
