# This folder also builds on its own, against an installed restride.
cmake_minimum_required(VERSION 3.22)
project(restride_examples LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(restride 0.1 REQUIRED)
endif()

add_executable(restride_demo demo/demo.cpp)
target_link_libraries(restride_demo PRIVATE restride::restride)
set_target_properties(restride_demo PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/bin")

if(NOT PROJECT_IS_TOP_LEVEL)
  restride_configure_target(restride_demo)
endif()
