target_sources(restride PRIVATE gpu_launch.cpp no_data.cpp stats_problem.cpp)
