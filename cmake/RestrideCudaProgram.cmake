# For the tests, examples and benchmarks that have kernels of their own.

function(restride_configure_cuda_program target)
  # PTX for the oldest GPU runs on them all, and is the quickest to build.
  set_target_properties(${target} PROPERTIES CUDA_ARCHITECTURES 75-virtual)
  # CMake knows CUDA's C++20 only from 3.25.2 on.
  if(CMAKE_VERSION VERSION_LESS 3.25.2)
    set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20 CACHE INTERNAL "")
    set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20 CACHE INTERNAL "")
  endif()
  set_target_properties(${target} PROPERTIES CUDA_STANDARD 20)
  target_link_libraries(${target} PRIVATE CUDA::cudart_static)
endfunction()
