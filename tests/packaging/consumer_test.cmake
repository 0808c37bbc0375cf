# Builds consumer/ outside the checkout, with restride's source brought in by `method`.
# With `run_program` it links and runs the program, and otherwise it only compiles it.

function(run)
  execute_process(COMMAND ${ARGN} WORKING_DIRECTORY "${scratch}" COMMAND_ERROR_IS_FATAL ANY)
endfunction()

execute_process(COMMAND mktemp -d OUTPUT_VARIABLE scratch OUTPUT_STRIP_TRAILING_WHITESPACE
                COMMAND_ERROR_IS_FATAL ANY)
file(COPY "${source_dir}/tests/packaging/consumer" DESTINATION "${scratch}")
foreach(part IN ITEMS CMakeLists.txt LICENSE cmake include src)
  file(COPY "${source_dir}/${part}" DESTINATION "${scratch}/restride")
endforeach()
set(restride_source "${scratch}/restride")
if(method STREQUAL "FetchContent")
  run("${CMAKE_COMMAND}" -E tar cf restride.tar restride)
  set(restride_source "${scratch}/restride.tar")
endif()

set(configure "${CMAKE_COMMAND}" -S "${scratch}/consumer" -B "${scratch}/build" -G "${generator}"
    "-DCMAKE_CXX_COMPILER=${compiler}" "-DCMAKE_CXX_COMPILER_LAUNCHER=${launcher}"
    "-DMETHOD=${method}" "-DRESTRIDE_SOURCE=${restride_source}" -DRESTRIDE_CUDA=OFF -Wno-dev)

if(hide_packages)
  execute_process(ERROR_VARIABLE errors COMMAND ${configure}
    -DCMAKE_DISABLE_FIND_PACKAGE_fmt=ON -DCMAKE_DISABLE_FIND_PACKAGE_TBB=ON)
  if(NOT errors MATCHES "apt-get install libfmt-dev libtbb-dev")
    message(FATAL_ERROR "The missing packages are not named in: ${errors}")
  endif()
elseif(run_program)
  run(${configure})
  run("${CMAKE_COMMAND}" --build build)
  run("${scratch}/build/consumer")
else()
  run(${configure})
  run("${CMAKE_COMMAND}" --build build --target consumer_code)
endif()
file(REMOVE_RECURSE "${scratch}")
