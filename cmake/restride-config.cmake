# Defines restride::restride, restride::core and restride::c. Their dependencies are private.
include("${CMAKE_CURRENT_LIST_DIR}/restride-targets.cmake")
