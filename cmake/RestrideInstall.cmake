# Installs the library, its headers, the command, and the package that find_package(restride) reads.

include(CMakePackageConfigHelpers)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/restride")

install(DIRECTORY "${PROJECT_SOURCE_DIR}/include/restride" TYPE INCLUDE)
install(EXPORT restride-targets NAMESPACE restride:: DESTINATION "${package_dir}")

write_basic_package_version_file("${PROJECT_BINARY_DIR}/restride-config-version.cmake"
  COMPATIBILITY SameMajorVersion)
install(FILES
  "${PROJECT_SOURCE_DIR}/cmake/restride-config.cmake"
  "${PROJECT_BINARY_DIR}/restride-config-version.cmake"
  DESTINATION "${package_dir}")

if(RESTRIDE_BUILD_CLI)
  # The command finds the library relative to itself, so the prefix can be anywhere, and can move.
  file(RELATIVE_PATH bin_to_lib "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
  set_property(TARGET restride_cli APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
  install(TARGETS restride_cli)
endif()
