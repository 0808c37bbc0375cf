target_sources(restride PRIVATE planned_stats.cpp statistics.cpp stats.cpp stats_plan.cpp)
