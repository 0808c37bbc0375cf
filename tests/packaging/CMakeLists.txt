# A sanitized library cannot be linked into an ordinary program, nor can another processor's.
if(RESTRIDE_SANITIZE OR CMAKE_CROSSCOMPILING)
  return()
endif()

function(add_packaging_test name)
  add_test(NAME Packaging.${name}
    COMMAND "${CMAKE_COMMAND}"
      "-Dsource_dir=${PROJECT_SOURCE_DIR}"
      "-Dcompiler=${CMAKE_CXX_COMPILER}"
      "-Dlauncher=${CMAKE_CXX_COMPILER_LAUNCHER}"
      "-Dgenerator=${CMAKE_GENERATOR}"
      ${ARGN}
      -P "${CMAKE_CURRENT_SOURCE_DIR}/consumer_test.cmake")
endfunction()

# find_package is tested in ../cli/install_test.cmake. Compiling the whole library twice more is
# left to `make test-packaging`.
add_packaging_test(AddSubdirectoryCompilesAProgram -Dmethod=add_subdirectory)
add_packaging_test(FetchContentCompilesAProgram -Dmethod=FetchContent)
add_packaging_test(MissingPackagesAreNamed -Dmethod=add_subdirectory -Dhide_packages=ON)
add_test(NAME Packaging.ArmBuildsHaveCodeForJetson
  COMMAND "${CMAKE_COMMAND}" -P "${CMAKE_CURRENT_SOURCE_DIR}/architectures_test.cmake")
