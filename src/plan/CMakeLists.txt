target_sources(restride PRIVATE boxes.cpp copy_problem.cpp overlap.cpp row_copy.cpp simplify.cpp split_copy.cpp)
