# Tools for those who work on restride. They reach inside the library, and are not installed.

find_package(fmt REQUIRED)

add_executable(restride_sweep sweep.cpp)
restride_configure_target(restride_sweep)
target_link_libraries(restride_sweep PRIVATE restride_core_objects restride_cli_core)
set_target_properties(restride_sweep PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

if(RESTRIDE_WITH_CUDA)
  add_executable(restride_stencil_bench stencil.cu)
  restride_configure_cuda_program(restride_stencil_bench)
  target_link_libraries(restride_stencil_bench PRIVATE restride_cli_core)
  set_target_properties(restride_stencil_bench PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endif()
