# A library of its own, so that restride itself loads where there is no OpenGL.

set(RESTRIDE_OPENGL AUTO CACHE STRING "Build restride::opengl, which needs CUDA: ON, OFF or AUTO")
if(RESTRIDE_OPENGL AND RESTRIDE_WITH_CUDA)
  find_package(OpenGL QUIET COMPONENTS OpenGL)
endif()
if(NOT TARGET OpenGL::OpenGL)
  if(RESTRIDE_OPENGL AND NOT RESTRIDE_OPENGL STREQUAL "AUTO")
    message(FATAL_ERROR "RESTRIDE_OPENGL is ON, but needs CUDA, libopengl-dev and libgl-dev")
  endif()
  return()
endif()

add_library(restride_opengl SHARED mapping.cpp resources.cpp texels.cpp)
add_library(restride::opengl ALIAS restride_opengl)
restride_configure_target(restride_opengl)
set_target_properties(restride_opengl PROPERTIES EXPORT_NAME opengl INSTALL_RPATH "$ORIGIN"
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  VISIBILITY_INLINES_HIDDEN ON)
target_include_directories(restride_opengl PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(restride_opengl
  PUBLIC restride::restride
  PRIVATE CUDA::cudart_static OpenGL::OpenGL fmt::fmt)
install(TARGETS restride_opengl EXPORT restride-targets)
