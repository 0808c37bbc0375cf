target_sources(restride_core PRIVATE
  bank_padding.cpp
  gpu_plan.cpp
  tile_candidates.cpp
  tile_choice.cpp
  tile_cost.cpp
  tile_geometry.cpp
  tile_tables.cpp
  variant.cpp
  walk.cpp
  walk_cost.cpp)
