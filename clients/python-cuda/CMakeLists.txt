# The library of the Python package logitd-cuda. With a copy of the package's modules beside it, this
# folder of the build can go on PYTHONPATH.
if(NOT LOGITD_NVCC)
  if(SKBUILD_PROJECT_NAME STREQUAL "logitd-cuda")
    message(FATAL_ERROR "logitd-cuda needs the CUDA compiler; put nvcc on PATH")
  endif()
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
install(TARGETS logitd_cuda_package DESTINATION logitd_cuda COMPONENT python-cuda EXCLUDE_FROM_ALL)

file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/src src/logitd_cuda/*.py)
foreach(module IN LISTS modules)
  configure_file(src/${module} ${module} COPYONLY)
endforeach()
