# The Python module logitd_local. This folder of the build can go on PYTHONPATH.
# An interpreter that was built without a sanitizer cannot load a module that has one.
if(SKBUILD)
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
elseif(NOT LOGITD_SANITIZE)
  find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module)
endif()
if(NOT Python_FOUND)
  message(STATUS "Leaving out logitd.Local, which needs Python's headers and no sanitizer")
  return()
endif()

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
add_library(logitd_local MODULE module.c)
target_compile_definitions(logitd_local PRIVATE LD_VERSION="${PROJECT_VERSION}")
target_link_libraries(logitd_local PRIVATE logitd_embedded Python::Module)
target_link_options(logitd_local PRIVATE LINKER:--version-script=${exports} LINKER:--as-needed
                    LINKER:--gc-sections)
set_target_properties(logitd_local PROPERTIES PREFIX "" SUFFIX .abi3.so LINK_DEPENDS ${exports})
if(TARGET logitd)
  # Tests that are given the program look for the module beside it.
  add_dependencies(logitd logitd_local)
endif()
install(TARGETS logitd_local DESTINATION . COMPONENT python EXCLUDE_FROM_ALL)

# The wheel has copies of these libraries, whose licences ask for their notices.
foreach(package libssl3 libyajl2 libprotobuf-c1 libxxhash0 librandom123-dev unicode-data)
  install(FILES /usr/share/doc/${package}/copyright DESTINATION logitd_local.notices
          RENAME ${package} COMPONENT python EXCLUDE_FROM_ALL OPTIONAL)
endforeach()
