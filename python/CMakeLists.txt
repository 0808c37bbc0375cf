# The Python package. In a build tree it is assembled in python/restride, ready to import.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(nanobind CONFIG QUIET)
if(NOT nanobind_FOUND)
  message(FATAL_ERROR "nanobind is missing. Run: ${Python_EXECUTABLE} -m pip install nanobind")
endif()

# NOMINSIZE optimises for speed, since this code is a good part of a small copy's time. STABLE_ABI
# applies only where the wheel asks for it.
nanobind_add_module(restride_python NOMINSIZE STABLE_ABI NB_DOMAIN restride NB_SUPPRESS_WARNINGS
  src/arguments.cpp
  src/batches.cpp
  src/copies.cpp
  src/exit_gate.cpp
  src/files.cpp
  src/frames.cpp
  src/gathers.cpp
  src/joins.cpp
  src/libraries.cpp
  src/module.cpp
  src/ndarrays.cpp
  src/operand.cpp
  src/ordering.cpp
  src/probe.cpp
  src/protocols.cpp
  src/pack.cpp
  src/block_formats.cpp
  src/quantize.cpp
  src/queues.cpp
  src/recipes.cpp
  src/request.cpp
  src/results.cpp
  src/retention.cpp
  src/sliced.cpp
  src/statistics.cpp
  src/tensors.cpp
  src/torch_abi.cpp
  src/torch_kernels.cpp
  src/tracing.cpp
  src/views.cpp)
restride_configure_target(restride_python)
target_link_libraries(restride_python PRIVATE restride::restride ${CMAKE_DL_LIBS})
# Reading nanobind's headers is most of the work of compiling each file.
set_target_properties(restride_python PROPERTIES
  OUTPUT_NAME _core
  LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/restride"
  UNITY_BUILD ON
  UNITY_BUILD_BATCH_SIZE 0)

file(GLOB_RECURSE package_files CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}"
  restride/*.py restride/*.pyi restride/py.typed)
file(MAKE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/restride/_torch")
foreach(name IN LISTS package_files)
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/${name}" "${CMAKE_CURRENT_BINARY_DIR}/${name}"
    SYMBOLIC)
endforeach()

if(SKBUILD)
  # A wheel has no links, so each library goes in once, under the name that the others load.
  set_target_properties(restride restride_core PROPERTIES
    VERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  set_target_properties(restride_python restride_cli PROPERTIES INSTALL_RPATH "$ORIGIN")
  install(TARGETS restride restride_core restride_python restride_cli
    LIBRARY DESTINATION restride COMPONENT python NAMELINK_SKIP
    RUNTIME DESTINATION restride COMPONENT python)
endif()
