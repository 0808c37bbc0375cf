# These run once, so optimising them would only slow the build.
set(unhurried html.cpp json.cpp judge.cpp levels.cpp nvml.cpp plot.cpp probe.cpp text.cpp
    kernel_tests.cpp transfer_tests.cpp)
target_sources(restride_objects PRIVATE ${unhurried} cpu_target.cpp reference.cpp workbench.cpp)
set_source_files_properties(${unhurried} TARGET_DIRECTORY restride_objects PROPERTIES COMPILE_OPTIONS -O0)
# No vector crosses a call there, so the warnings about how one would be passed do not apply.
set_source_files_properties(cpu_target.cpp TARGET_DIRECTORY restride_objects
  PROPERTIES COMPILE_OPTIONS "-fno-tree-vectorize;-fno-tree-slp-vectorize;-Wno-psabi")
target_link_libraries(restride_objects PRIVATE ${CMAKE_DL_LIBS})

if(RESTRIDE_WITH_CUDA)
  target_sources(restride_objects PRIVATE cuda_target.cpp)
  restride_add_cuda_kernels(restride cuda_kernels.cu)
endif()
if(RESTRIDE_WITH_OPENCL)
  restride_embed_program(restride probe ${CMAKE_CURRENT_SOURCE_DIR}/kernels
    probe_args.h probe_words.cl probe_patterns.h probe_entry.cl)
  target_sources(restride_objects PRIVATE opencl_target.cpp)
endif()
# UBSan's check of dynamic types needs their type information, which the core does not export.
set_source_files_properties(cuda_target.cpp opencl_target.cpp TARGET_DIRECTORY restride_objects
  PROPERTIES COMPILE_OPTIONS -fno-sanitize=vptr)
