target_sources(restride PRIVATE cpu_plan.cpp places.cpp shuffle_table.cpp tile_size.cpp)
