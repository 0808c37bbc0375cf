target_sources(restride_core PRIVATE pieces.cpp plan_batch.cpp plan_fill.cpp plan_indexed.cpp problems.cpp)
