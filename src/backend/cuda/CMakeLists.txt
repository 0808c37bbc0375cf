add_library(restride_cuda_kernels OBJECT
  batch_kernels.cu
  move_kernels.cu
  narrow_conversion_kernels.cu
  stats_kernels.cu
  wide_conversion_kernels.cu)
target_include_directories(restride_cuda_kernels PRIVATE
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
set_target_properties(restride_cuda_kernels PROPERTIES
  CUDA_STANDARD 17 POSITION_INDEPENDENT_CODE ON CUDA_ARCHITECTURES "${RESTRIDE_CUDA_ARCHITECTURES}")
# Contraction would change the bits of a conversion. Diagnostic 128 is for code that a variant does
# not reach, and the bodies have no `if constexpr` to hide it with.
target_compile_options(restride_cuda_kernels PRIVATE
  --fmad=false -diag-suppress=128 -Xfatbin=-compress-all)

target_sources(restride PRIVATE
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
  stream.cpp
  $<TARGET_OBJECTS:restride_cuda_kernels>)
target_compile_definitions(restride PRIVATE RESTRIDE_HAS_CUDA)
target_link_libraries(restride PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
