# logitd_library is static, for the programs of this tree. What is installed is a shared library
# made of its objects, in which only the public names can be seen.
include(CMakePackageConfigHelpers)

# Writes and installs NAME.pc. Its paths start from the file's own place, so that
# `cmake --install --prefix` and a move both work.
function(logitd_install_pkg_config name description requires)
  file(RELATIVE_PATH to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/library.pc.in ${name}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name}.pc
          DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

# Installs the objects of the static target FROM as libNAME.so, with the caller's include folder.
function(logitd_install_library name)
  cmake_parse_arguments(PARSE_ARGV 1 library "" "FROM;EXPORT_NAME;DESCRIPTION;REQUIRES" "")
  set(target ${library_FROM}_shared)
  set(exports ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/exports.map)
  add_library(${target} SHARED $<TARGET_OBJECTS:${library_FROM}>)
  target_include_directories(${target} INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_options(${target} PRIVATE LINKER:--version-script=${exports} LINKER:--as-needed
                      LINKER:--gc-sections)
  # clang leaves its sanitizers' symbols for the program to supply.
  if(NOT LOGITD_SANITIZE)
    target_link_options(${target} PRIVATE LINKER:--no-undefined)
  endif()
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name} EXPORT_NAME ${library_EXPORT_NAME} LINK_DEPENDS ${exports}
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
  set_property(TARGET ${target} PROPERTY INSTALL_RPATH $ORIGIN ${CMAKE_INSTALL_RPATH})
  install(TARGETS ${target} EXPORT logitd)
  install(DIRECTORY include/logitd TYPE INCLUDE)
  logitd_install_pkg_config(${name} "${library_DESCRIPTION}" "${library_REQUIRES}")
endfunction()

file(GLOB sources CONFIGURE_DEPENDS *.c gpu/*.c)
add_library(logitd_library STATIC ${sources})
target_include_directories(logitd_library PUBLIC include)
target_compile_definitions(logitd_library PUBLIC LD_VERSION="${PROJECT_VERSION}")
target_link_libraries(logitd_library PUBLIC logitd_sequence logitd_cuda)
logitd_install_library(logitd FROM logitd_library EXPORT_NAME logitd
                       DESCRIPTION "Sampling and constrained decoding, in process")
target_link_libraries(logitd_library_shared PRIVATE logitd_sequence logitd_cuda)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/logitd)
write_basic_package_version_file(logitd-config-version.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT logitd NAMESPACE logitd:: FILE logitd-targets.cmake DESTINATION ${package})
install(FILES logitd-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/logitd-config-version.cmake
        DESTINATION ${package})
