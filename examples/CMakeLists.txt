# This folder also builds on its own, against an installed restride.
cmake_minimum_required(VERSION 3.22)
project(restride_examples LANGUAGES C CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(restride 0.3 REQUIRED)
  find_package(CUDAToolkit 12.0 QUIET)
  if(CUDAToolkit_FOUND)
    set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE} CACHE FILEPATH "")
    enable_language(CUDA)
    include(${CMAKE_CURRENT_SOURCE_DIR}/../cmake/RestrideCudaProgram.cmake)
  endif()
endif()

function(add_example name source)
  add_executable(restride_${name} ${name}/${source})
  target_link_libraries(restride_${name} PRIVATE restride::core ${ARGN})
  set_target_properties(restride_${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/bin")
  if(NOT PROJECT_IS_TOP_LEVEL)
    restride_configure_target(restride_${name})
  endif()
endfunction()

find_package(PkgConfig QUIET)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(STB QUIET IMPORTED_TARGET stb)
endif()
if(STB_FOUND)
  add_example(demo demo.cpp PkgConfig::STB)
endif()

add_example(camera_frame camera_frame.cpp)

add_executable(restride_c_channels c_channels/channels.c)
target_link_libraries(restride_c_channels PRIVATE restride::c)
set_target_properties(restride_c_channels PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/bin")
if(NOT PROJECT_IS_TOP_LEVEL)
  restride_configure_target(restride_c_channels)
endif()

if(TARGET CUDA::cudart_static AND CMAKE_CUDA_COMPILER_LOADED)
  add_example(graph graph.cpp CUDA::cudart_static)
  add_example(stencil stencil.cu)
  restride_configure_cuda_program(restride_stencil)
endif()

if(TARGET restride::opengl)
  find_package(OpenGL QUIET COMPONENTS OpenGL EGL)
  if(TARGET OpenGL::OpenGL AND TARGET OpenGL::EGL)
    add_example(opengl_frame opengl_frame.cpp restride::opengl OpenGL::OpenGL OpenGL::EGL)
  endif()
endif()

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
# CMake defines the target even where it finds no MPI.
if(MPI_CXX_FOUND AND TARGET restride::restride)
  add_example(halo_exchange halo_exchange.cpp restride::restride MPI::MPI_CXX)
endif()
