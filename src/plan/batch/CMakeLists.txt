target_sources(restride PRIVATE pieces.cpp plan_batch.cpp plan_fill.cpp plan_indexed.cpp problems.cpp)
