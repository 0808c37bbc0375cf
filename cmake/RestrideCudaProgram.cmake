# For the tests, examples and benchmarks that have kernels of their own.

function(restride_configure_cuda_program target)
  # PTX for the oldest GPU runs on them all, and is the quickest to build.
  set_target_properties(${target} PROPERTIES CUDA_ARCHITECTURES 75-virtual)
  target_link_libraries(${target} PRIVATE CUDA::cudart_static)
endfunction()
