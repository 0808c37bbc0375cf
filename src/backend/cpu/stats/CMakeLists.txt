target_sources(restride_core PRIVATE channel_sums.cpp elements.cpp reduction.cpp sweep.cpp)
