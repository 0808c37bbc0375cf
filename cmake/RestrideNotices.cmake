# Installs the licence, and the notices of the libraries whose code is compiled into restride's.

if(SKBUILD)
  set(notice_place DESTINATION "${SKBUILD_METADATA_DIR}/licenses/notices" COMPONENT python)
else()
  set(doc_dir "${CMAKE_INSTALL_DATAROOTDIR}/doc/restride")
  set(notice_place DESTINATION "${doc_dir}/notices")
  install(FILES "${PROJECT_SOURCE_DIR}/LICENSE" DESTINATION "${doc_dir}")
endif()

# Installs the first file that the patterns match, or the one that RESTRIDE_NOTICE_${name} names.
function(restride_install_notice name)
  set(found ${RESTRIDE_NOTICE_${name}})
  foreach(pattern IN LISTS ARGN)
    file(GLOB matches "${pattern}")
    list(APPEND found ${matches})
  endforeach()
  if(found)
    list(GET found 0 first)
    file(REAL_PATH "${first}" first)
    install(FILES "${first}" RENAME ${name}.txt ${notice_place})
  else()
    message(WARNING "The licence of ${name} was not found. Before you distribute this build, "
                    "name its file with -DRESTRIDE_NOTICE_${name}=FILE.")
  endif()
endfunction()

# Debian keeps it under the package's name, and most others under the library's.
function(restride_install_system_notice name package)
  restride_install_notice(${name} /usr/share/doc/${package}/copyright /usr/share/licenses/${name}/*)
endfunction()

restride_install_system_notice(fmt libfmt-dev)
restride_install_system_notice(highway libhwy-dev)
restride_install_system_notice(tbb libtbb-dev)
# Debian's notices refer to this text, and do not repeat it.
restride_install_notice(Apache-2.0 /usr/share/common-licenses/Apache-2.0 /usr/share/licenses/tbb/*)
if(NOT RESTRIDE_CORE_ONLY)
  restride_install_system_notice(nlohmann-json nlohmann-json3-dev)
endif()
if(RESTRIDE_BUILD_CLI)
  restride_install_system_notice(cli11 libcli11-dev)
endif()
if(RESTRIDE_WITH_OPENCL)
  restride_install_system_notice(opencl-headers opencl-c-headers)
endif()
if(RESTRIDE_WITH_CUDA)
  # Its runtime is linked statically. NVIDIA's installers and its wheels keep the terms apart.
  set(cuda "${CUDAToolkit_BIN_DIR}/..")
  restride_install_notice(cuda "${cuda}/EULA.txt" /usr/share/doc/cuda-cudart-dev-*/copyright
    /usr/share/doc/nvidia-cuda-dev/copyright "${cuda}/*/nvidia_cuda_runtime-*/licenses/License.txt")
  restride_install_notice(nvtx "${cuda}/*/nvidia_nvtx-*/licenses/License.txt" "${cuda}/EULA.txt"
    /usr/share/doc/cuda-nvtx-*/copyright /usr/share/doc/nvidia-cuda-dev/copyright)
endif()
if(SKBUILD)
  get_directory_property(nanobind DIRECTORY python DEFINITION nanobind_ROOT)
  restride_install_notice(nanobind "${nanobind}/../../nanobind-*.dist-info/licenses/LICENSE")
  # nanobind's hash table has its notice in its header's first comment, and nowhere else.
  file(READ "${nanobind}/../ext/robin_map/include/tsl/robin_map.h" header)
  string(FIND "${header}" "#ifndef" end)
  string(SUBSTRING "${header}" 0 ${end} comment)
  file(WRITE "${PROJECT_BINARY_DIR}/robin-map.txt" "${comment}")
  restride_install_notice(robin-map "${PROJECT_BINARY_DIR}/robin-map.txt")
endif()
