# Defines restride::restride. Its dependencies are private to the shared library, so none is sought.
include("${CMAKE_CURRENT_LIST_DIR}/restride-targets.cmake")
