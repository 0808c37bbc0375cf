target_sources(restride_core PRIVATE
  accessor.cpp
  array.cpp
  copy.cpp
  copy_checks.cpp
  copy_plan.cpp
  device.cpp
  device_memcpy.cpp
  dims.cpp
  dtype.cpp
  element_text.cpp
  host_route.cpp
  layout.cpp
  layout_operations.cpp
  live_arrays.cpp
  local_routes.cpp
  memory.cpp
  plan_cache.cpp
  planned_copy.cpp
  print.cpp
  staging.cpp
  stream.cpp
  trace.cpp
  transfer_route.cpp
  version.cpp)
target_compile_definitions(restride_core PRIVATE RESTRIDE_VERSION="${PROJECT_VERSION}")
if(NOT RESTRIDE_WITH_CUDA)
  target_sources(restride_core PRIVATE without_cuda.cpp)
endif()
