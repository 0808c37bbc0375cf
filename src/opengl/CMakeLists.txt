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

restride_add_library(restride_opengl opengl restride::restride)
restride_add_folders(restride_opengl .)
target_link_libraries(restride_opengl_objects PRIVATE CUDA::cudart_static OpenGL::OpenGL)
