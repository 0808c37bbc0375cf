find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(TBB REQUIRED)
find_package(Threads REQUIRED)
include(RestrideLibrary)

restride_add_library(restride_core core)
# `cxx_std_20` does not reach nvcc, and CMake knows CUDA's C++20 only from 3.25.2 on.
set(names_no_standard $<NOT:$<BOOL:$<TARGET_PROPERTY:CUDA_STANDARD>>>)
target_compile_options(restride_core INTERFACE
  $<$<AND:$<COMPILE_LANGUAGE:CUDA>,${names_no_standard}>:-std=c++20>)
set(objects restride_core_objects)
file(GLOB backend_interface CONFIGURE_DEPENDS backend/*.cpp)
target_sources(${objects} PRIVATE ${backend_interface})
restride_add_folders(restride_core platform core plan runtime ops backend/cpu)
target_link_libraries(${objects} PRIVATE hwy::hwy TBB::tbb Threads::Threads ${CMAKE_DL_LIBS})
set_source_files_properties(core/version.cpp PROPERTIES
  COMPILE_DEFINITIONS RESTRIDE_VERSION="${PROJECT_VERSION}")
# The kernels are vectorised by hand, and -O3 would compile each once for every branch in its loop.
set_source_files_properties(backend/cpu/cast_kernels.cpp PROPERTIES
  COMPILE_OPTIONS -fno-unswitch-loops)
# These are left to the compiler, which must be free to work out both sides of a choice.
set_source_files_properties(backend/cpu/staged_casts.cpp backend/cpu/quantize/block_kernels.cpp
  backend/cpu/quantize/pair_kernels.cpp
  backend/cpu/stats/small_bins.cpp PROPERTIES COMPILE_OPTIONS -fno-trapping-math)

if(RESTRIDE_WITH_CUDA)
  restride_add_folders(restride_core backend/cuda)
  file(GLOB cuda_kernels CONFIGURE_DEPENDS backend/cuda/kernels/*.cu)
  restride_add_cuda_kernels(restride_core ${cuda_kernels})
  list(JOIN RESTRIDE_CUDA_ARCHITECTURES "," architectures)
  set_source_files_properties(backend/cuda/device.cpp PROPERTIES
    COMPILE_DEFINITIONS "RESTRIDE_CUDA_ARCHITECTURES=\"${architectures}\"")
endif()

if(RESTRIDE_WITH_OPENCL)
  restride_add_folders(restride_core backend/opencl)
  include(backend/opencl/programs.cmake)
endif()

add_subdirectory(c)

if(NOT RESTRIDE_CORE_ONLY)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(LIBZIP REQUIRED IMPORTED_TARGET GLOBAL libzip)
  find_package(nlohmann_json 3.9 REQUIRED)
  find_package(ZLIB REQUIRED)
  restride_add_library(restride restride restride::core)
  restride_add_folders(restride io)
  target_link_libraries(restride_objects PRIVATE
    PkgConfig::LIBZIP ZLIB::ZLIB nlohmann_json::nlohmann_json)
  add_subdirectory(probe)
  add_subdirectory(opengl)
endif()
