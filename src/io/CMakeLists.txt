target_sources(restride PRIVATE
  elements.cpp
  file.cpp
  npy.cpp
  npy_descr.cpp
  npy_header.cpp
  raw.cpp)
