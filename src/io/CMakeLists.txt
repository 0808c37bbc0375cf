find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBZIP REQUIRED IMPORTED_TARGET GLOBAL libzip)
target_link_libraries(restride PRIVATE PkgConfig::LIBZIP)

target_sources(restride PRIVATE
  array_reader.cpp
  array_writer.cpp
  file.cpp
  file_access.cpp
  npy.cpp
  npy_descr.cpp
  npy_header.cpp
  npz.cpp
  raw.cpp
  stored_array.cpp
  text_cells.cpp
  text_cursor.cpp
  text_format.cpp
  text_lines.cpp
  text_number.cpp
  text_table.cpp
  text_writer.cpp
  whole_arrays.cpp)
