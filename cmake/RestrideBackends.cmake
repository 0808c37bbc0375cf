# Decides which GPU back ends are built, and sets RESTRIDE_WITH_CUDA and RESTRIDE_WITH_OPENCL.

set(RESTRIDE_WITH_CUDA OFF)
if(RESTRIDE_CUDA)
  find_package(CUDAToolkit 12.0 QUIET)
  if(CUDAToolkit_FOUND AND CUDAToolkit_NVCC_EXECUTABLE)
    set(RESTRIDE_WITH_CUDA ON)
  elseif(NOT RESTRIDE_CUDA STREQUAL "AUTO")
    message(FATAL_ERROR "RESTRIDE_CUDA is ON, but no CUDA toolkit of version 12 or later was found")
  endif()
endif()

if(RESTRIDE_WITH_CUDA)
  include(RestrideCudaArchitectures)
  restride_default_architectures(architectures ${CUDAToolkit_VERSION} ${CMAKE_SYSTEM_PROCESSOR})
  if(CMAKE_CUDA_ARCHITECTURES)
    set(architectures ${CMAKE_CUDA_ARCHITECTURES})
  endif()
  set(RESTRIDE_CUDA_ARCHITECTURES "${architectures}" CACHE STRING "The GPUs to compile for")
  if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
    set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
  endif()
  enable_language(CUDA)
  set(CMAKE_CUDA_RUNTIME_LIBRARY None)  # The library names the static runtime itself.
endif()

set(RESTRIDE_WITH_OPENCL OFF)
if(RESTRIDE_OPENCL)
  # Only the headers are needed: the loader is opened at run time, if it is there.
  find_path(RESTRIDE_OPENCL_INCLUDE_DIR CL/cl.h)
  if(RESTRIDE_OPENCL_INCLUDE_DIR)
    set(RESTRIDE_WITH_OPENCL ON)
  elseif(NOT RESTRIDE_OPENCL STREQUAL "AUTO")
    message(FATAL_ERROR "RESTRIDE_OPENCL is ON, but CL/cl.h was not found: install opencl-headers")
  endif()
endif()

message(STATUS "restride: CUDA ${RESTRIDE_WITH_CUDA}, OpenCL ${RESTRIDE_WITH_OPENCL}")
