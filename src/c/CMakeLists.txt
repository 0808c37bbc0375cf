# The C interface. Its binary interface outlasts the C++ one, so it has a version of its own.

restride_add_library(restride_c c)
restride_add_folders(restride_c .)
target_link_libraries(restride_c_objects PRIVATE restride::core)
set_source_files_properties(call.cpp PROPERTIES
  COMPILE_DEFINITIONS RESTRIDE_VERSION="${PROJECT_VERSION}")
set_target_properties(restride_c PROPERTIES
  SOVERSION 1 VERSION 1.1.0 INTERFACE_COMPILE_FEATURES c_std_99
  RESTRIDE_EXPORTS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# A cross linker does not follow a library's own search path.
target_link_options(restride_c INTERFACE
  $<BUILD_INTERFACE:LINKER:-rpath-link,$<TARGET_FILE_DIR:restride_core>>)

include(fortran.cmake)

file(RELATIVE_PATH lib_to_include "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(restride.pc.in restride.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/restride.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
