target_sources(restride PRIVATE blocked_copy.cpp cpu_device.cpp rows.cpp threads.cpp)
target_sources(restride PRIVATE batches.cpp)
