# Defines restride::restride and restride::core. Their dependencies are private, so none is sought.
include("${CMAKE_CURRENT_LIST_DIR}/restride-targets.cmake")
