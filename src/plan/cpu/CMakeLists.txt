target_sources(restride_core PRIVATE cpu_plan.cpp places.cpp shuffle_table.cpp tile_size.cpp)
