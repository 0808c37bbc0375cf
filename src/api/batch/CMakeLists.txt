target_sources(restride_core PRIVATE batch.cpp fill.cpp gather.cpp views.cpp)
