target_sources(restride PRIVATE channel_sums.cpp elements.cpp reduction.cpp sweep.cpp)
