target_sources(restride_core PRIVATE planned_stats.cpp statistics.cpp stats.cpp stats_plan.cpp)
