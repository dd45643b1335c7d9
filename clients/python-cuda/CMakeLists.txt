# The Python package logitd_cuda, which is in the wheel of logitd-local. With a copy of its modules
# beside its library, this folder of the build can go on PYTHONPATH.
if(NOT LOGITD_NVCC)
  return()
endif()

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
add_library(logitd_cuda_package MODULE $<TARGET_OBJECTS:logitd_cuda>)
target_link_libraries(logitd_cuda_package PRIVATE logitd_cuda)
target_link_options(logitd_cuda_package PRIVATE LINKER:--version-script=${exports}
                    LINKER:--as-needed LINKER:--gc-sections)
set_target_properties(logitd_cuda_package PROPERTIES
  OUTPUT_NAME logitd_cuda LIBRARY_OUTPUT_DIRECTORY logitd_cuda LINK_DEPENDS ${exports}
  INSTALL_RPATH "" INSTALL_RPATH_USE_LINK_PATH OFF)
install(TARGETS logitd_cuda_package DESTINATION logitd_cuda COMPONENT python EXCLUDE_FROM_ALL)
install(DIRECTORY src/logitd_cuda DESTINATION . COMPONENT python EXCLUDE_FROM_ALL
        PATTERN __pycache__ EXCLUDE)
if(SKBUILD)
  add_dependencies(logitd_local logitd_cuda_package)
endif()

file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/src src/logitd_cuda/*.py)
foreach(module IN LISTS modules)
  configure_file(src/${module} ${module} COPYONLY)
endforeach()
