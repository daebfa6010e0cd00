include("${CMAKE_CURRENT_LIST_DIR}/LibprofileTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/LibprofileHelpers.cmake")
