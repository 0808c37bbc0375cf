target_sources(restride_core PRIVATE gpu_launch.cpp no_data.cpp stats_problem.cpp)
