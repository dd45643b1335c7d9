# Defines logitd::logitd, and logitd::client where that is installed.
include("${CMAKE_CURRENT_LIST_DIR}/logitd-targets.cmake")
