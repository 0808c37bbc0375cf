target_sources(restride PRIVATE batch.cpp fill.cpp gather.cpp views.cpp)
