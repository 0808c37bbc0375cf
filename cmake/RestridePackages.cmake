# Names every missing system package at once, with the command that installs them.

function(restride_require_packages)
  set(needed fmt=libfmt-dev hwy=libhwy-dev TBB=libtbb-dev nlohmann_json=nlohmann-json3-dev)
  if(RESTRIDE_BUILD_CLI)
    list(APPEND needed CLI11=libcli11-dev)
  endif()

  set(missing "")
  foreach(entry IN LISTS needed)
    string(REPLACE "=" ";" names ${entry})
    list(POP_FRONT names cmake_name debian_name)
    find_package(${cmake_name} QUIET)
    if(NOT ${cmake_name}_FOUND)
      string(APPEND missing " ${debian_name}")
    endif()
  endforeach()
  if(RESTRIDE_BUILD_PYTHON)
    find_package(Python QUIET COMPONENTS Interpreter Development.Module)
    if(NOT Python_FOUND)
      string(APPEND missing " python3-dev")
    endif()
  endif()

  if(missing)
    message(FATAL_ERROR "restride needs packages that are missing. On Debian or Ubuntu, run:\n"
                        "  sudo apt-get install${missing}")
  endif()
endfunction()

restride_require_packages()
