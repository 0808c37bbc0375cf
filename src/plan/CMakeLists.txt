target_sources(restride_core PRIVATE boxes.cpp copy_problem.cpp
  neighbours.cpp overlap.cpp row_copy.cpp simplify.cpp split_copy.cpp)
