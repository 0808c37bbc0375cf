find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(TBB REQUIRED)
find_package(Threads REQUIRED)

add_library(restride SHARED backend/timed_choice.cpp)
add_library(restride::restride ALIAS restride)
restride_configure_target(restride)
set_target_properties(restride PROPERTIES VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
                      VISIBILITY_INLINES_HIDDEN ON)
target_include_directories(restride
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
         $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
  PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(restride PRIVATE fmt::fmt hwy::hwy TBB::tbb Threads::Threads)
target_compile_options(restride PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fno-semantic-interposition>)

add_subdirectory(api)
add_subdirectory(api/batch)
add_subdirectory(plan)
add_subdirectory(plan/batch)
add_subdirectory(io)
add_subdirectory(plan/cpu)
add_subdirectory(backend/cpu)
add_subdirectory(plan/gpu)
add_subdirectory(api/stats)
add_subdirectory(plan/stats)
add_subdirectory(backend/cpu/stats)
if(RESTRIDE_WITH_CUDA)
  add_subdirectory(backend/cuda)
endif()
if(RESTRIDE_WITH_OPENCL)
  add_subdirectory(backend/opencl)
endif()
add_subdirectory(opengl)
add_subdirectory(probe)
