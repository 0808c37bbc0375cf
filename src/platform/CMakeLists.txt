target_sources(restride_core PRIVATE float_mode.cpp)
