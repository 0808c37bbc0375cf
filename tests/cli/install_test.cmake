# Installs, moves the prefix, and uses it as a stranger would: runs the command, then builds the
# examples with find_package(restride) and with pkg-config, and runs them.

function(run)
  execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

file(REMOVE_RECURSE "${scratch}")
set(prefix "${scratch}/moved prefix")
run("${CMAKE_COMMAND}" --install "${build_dir}" --config "${config}" --prefix "${scratch}/first")
file(RENAME "${scratch}/first" "${prefix}")

# Merely running would also succeed with the library of the build tree.
set(tool "${prefix}/${bin_dir}/restride")
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES "${tool}" PRE_INCLUDE_REGEXES restride
     PRE_EXCLUDE_REGEXES . RESOLVED_DEPENDENCIES_VAR libraries)
foreach(library IN LISTS libraries)
  cmake_path(IS_PREFIX prefix "${library}" NORMALIZE is_installed_library)
  if(NOT is_installed_library)
    message(FATAL_ERROR "The installed command loads '${library}', which is outside '${prefix}'")
  endif()
endforeach()
run("${tool}" devices)

foreach(dependency IN ITEMS fmt CLI11 nlohmann_json CUDAToolkit OpenCL TBB hwy)
  list(APPEND hide_dependencies "-DCMAKE_DISABLE_FIND_PACKAGE_${dependency}=ON")
endforeach()
run("${CMAKE_COMMAND}" -S "${source_dir}/examples" -B "${scratch}/examples" -G "${generator}"
    "-DCMAKE_CXX_COMPILER=${compiler}" "-DCMAKE_PREFIX_PATH=${prefix}" -DCMAKE_BUILD_TYPE=Release
    "-DCMAKE_CONFIGURATION_TYPES=Release" ${hide_dependencies} --no-warn-unused-cli)
run("${CMAKE_COMMAND}" --build "${scratch}/examples")
file(GLOB_RECURSE example "${scratch}/examples/bin/restride_camera_frame")
run("${example}")
run("${CMAKE_COMMAND}" -S "${source_dir}/tests/packaging/consumer" -B "${scratch}/consumer"
    -G "${generator}" "-DCMAKE_CXX_COMPILER=${compiler}" "-DCMAKE_PREFIX_PATH=${prefix}"
    "-DCMAKE_CUDA_COMPILER=${cuda_compiler}" -DMETHOD=find_package)
run("${CMAKE_COMMAND}" --build "${scratch}/consumer")
run("${scratch}/consumer/consumer")

foreach(notice IN ITEMS LICENSE notices/fmt.txt notices/highway.txt notices/cli11.txt)
  file(STRINGS "${prefix}/share/doc/restride/${notice}" holders REGEX Copyright)
  if(NOT holders)
    message(FATAL_ERROR "The installed ${notice} names no holder")
  endif()
endforeach()

# Shells split pkg-config's answers at spaces.
file(RENAME "${prefix}" "${scratch}/plain")
run("${source_dir}/tests/packaging/pkg_config_test.sh" "${scratch}/plain/${lib_dir}")

file(REMOVE_RECURSE "${scratch}")
