include(${CMAKE_CURRENT_LIST_DIR}/../../cmake/RestrideCudaArchitectures.cmake)

restride_default_architectures(on_arm 13.0.88 aarch64)
restride_default_architectures(on_x86 13.0.88 x86_64)
if(NOT on_arm MATCHES "87-real;110-real" OR on_x86 MATCHES "87|110")
  message(FATAL_ERROR "Jetson's code is misplaced: ARM has ${on_arm}, and x86-64 has ${on_x86}")
endif()
