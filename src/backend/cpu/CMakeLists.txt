target_sources(restride_core PRIVATE
  batches.cpp
  cast_kernels.cpp
  cpu_device.cpp
  move_kernels.cpp
  row_writer.cpp
  scalar_rows.cpp
  source_lines.cpp
  threads.cpp
  tile_copier.cpp
  tile_reader.cpp
  tile_walk.cpp
  tiled_copy.cpp)
# The kernels are vectorised by hand, and -O3 would compile each once for every branch in its loop.
set_source_files_properties(cast_kernels.cpp TARGET_DIRECTORY restride_core PROPERTIES
  COMPILE_OPTIONS -fno-unswitch-loops)
