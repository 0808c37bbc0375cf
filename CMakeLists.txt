cmake_minimum_required(VERSION 3.22)
project(restride VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Any array layout to any layout at memcpy speed")

list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
include(GNUInstallDirs)
include(RestrideOptions)

add_subdirectory(src)
if(RESTRIDE_BUILD_CLI)
  add_subdirectory(cli)
endif()
if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(examples)
endif()
if(PROJECT_IS_TOP_LEVEL AND BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()

include(RestrideInstall)
