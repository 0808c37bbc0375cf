# A stranger's project, which gets restride by METHOD: installed, or from RESTRIDE_SOURCE.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

if(METHOD STREQUAL "find_package")
  find_package(restride 0.3 REQUIRED)
elseif(METHOD STREQUAL "FetchContent")
  include(FetchContent)
  FetchContent_Declare(restride URL "${RESTRIDE_SOURCE}")
  FetchContent_MakeAvailable(restride)
else()
  add_subdirectory("${RESTRIDE_SOURCE}" restride)
endif()

if(TARGET restride_cli OR TARGET restride_demo OR BUILD_TESTING)
  message(FATAL_ERROR "restride added more than its library to this project")
endif()

add_library(consumer_code OBJECT main.cpp)
target_link_libraries(consumer_code PUBLIC restride::restride)
set_target_properties(consumer_code PROPERTIES OPTIMIZE_DEPENDENCIES ON)
add_executable(consumer)
target_link_libraries(consumer PRIVATE consumer_code)

# It names no standard, and so needs restride's to reach nvcc.
if(CMAKE_CUDA_COMPILER)
  enable_language(CUDA)
  add_library(consumer_kernel OBJECT kernel.cu)
  target_link_libraries(consumer_kernel PRIVATE restride::restride)
  set_target_properties(consumer_kernel PROPERTIES CUDA_ARCHITECTURES 75-virtual)
endif()
