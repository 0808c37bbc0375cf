find_package(CLI11 2.1 REQUIRED)
find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)
find_package(TBB REQUIRED)
find_package(Threads REQUIRED)

set(default_table_file "${PROJECT_SOURCE_DIR}/bench/layouts.tsv")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${default_table_file}")
file(READ "${default_table_file}" default_table)
configure_file(bench/default_table.hpp.in generated/default_table.hpp @ONLY)

# Everything but main(), so that tests and tuning tools can link it.
add_library(restride_cli_core STATIC
  combined.cpp
  command_line.cpp
  convert.cpp
  devices.cpp
  input.cpp
  input_flags.cpp
  json.cpp
  messages.cpp
  probe.cpp
  progress.cpp
  show.cpp
  slices.cpp
  stats.cpp
  stats_report.cpp
  stats_spool.cpp
  text.cpp
  bench/cold_arrays.cpp
  bench/command.cpp
  bench/copy_case.cpp
  bench/cpu_baselines.cpp
  bench/measure.cpp
  bench/numbers.cpp
  bench/parallel.cpp
  bench/random_data.cpp
  bench/random_table.cpp
  bench/report.cpp
  bench/stats_case.cpp
  bench/stats_measure.cpp
  bench/stats_verify.cpp
  bench/table.cpp
  bench/timing.cpp
  bench/verify.cpp)
restride_configure_target(restride_cli_core)
restride_join_sources(restride_cli_core)
target_include_directories(restride_cli_core
  PUBLIC "${PROJECT_SOURCE_DIR}"
  PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/generated")
target_link_libraries(restride_cli_core
  PUBLIC restride::restride
  PRIVATE CLI11::CLI11 fmt::fmt hwy::hwy nlohmann_json::nlohmann_json TBB::tbb Threads::Threads)

if(RESTRIDE_WITH_CUDA)
  add_library(restride_cli_graphs STATIC bench/cuda_graphs.cu)
  restride_configure_cuda_program(restride_cli_graphs)
  # The baseline must not wait for, or depend on, the driver's compiler.
  set_target_properties(restride_cli_graphs PROPERTIES
    CUDA_ARCHITECTURES "${RESTRIDE_CUDA_ARCHITECTURES}" POSITION_INDEPENDENT_CODE ON)
  target_include_directories(restride_cli_graphs PRIVATE "${PROJECT_SOURCE_DIR}")
  target_link_libraries(restride_cli_graphs PRIVATE restride::core)
  target_link_libraries(restride_cli_core PRIVATE restride_cli_graphs)
  set_source_files_properties(bench/cold_arrays.cpp PROPERTIES COMPILE_DEFINITIONS RESTRIDE_HAS_CUDA)
endif()
# These two hold large header-only libraries and run once, so optimising them only slows the build.
set_source_files_properties(command_line.cpp json.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_executable(restride_cli main.cpp)
restride_configure_target(restride_cli)
target_link_libraries(restride_cli PRIVATE restride_cli_core)
set_target_properties(restride_cli PROPERTIES
  OUTPUT_NAME restride
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
