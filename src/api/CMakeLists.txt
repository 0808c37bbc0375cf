target_sources(restride PRIVATE
  array.cpp
  copy.cpp
  copy_checks.cpp
  copy_plan.cpp
  device.cpp
  device_memcpy.cpp
  dims.cpp
  dtype.cpp
  layout.cpp
  layout_operations.cpp
  live_arrays.cpp
  local_routes.cpp
  memory.cpp
  plan_cache.cpp
  planned_copy.cpp
  staging.cpp
  stream.cpp
  transfer_route.cpp
  version.cpp)
target_compile_definitions(restride PRIVATE RESTRIDE_VERSION="${PROJECT_VERSION}")
