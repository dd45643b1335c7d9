# logitd_library and logitd_client are static, for the programs of this tree. What is installed is
# a shared library made of each one's objects, in which only the public names can be seen.
include(CMakePackageConfigHelpers)

function(logitd_install_library name)
  cmake_parse_arguments(PARSE_ARGV 1 library "" "FROM;EXPORT_NAME;HEADER;DESCRIPTION;REQUIRES" "")
  set(target ${library_FROM}_shared)
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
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

  # Paths start from the file's own place, so `cmake --install --prefix` and a move both work.
  file(RELATIVE_PATH to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(library.pc.in ${name}.pc @ONLY)
  install(TARGETS ${target} EXPORT logitd)
  install(FILES include/logitd/${library_HEADER} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/logitd)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name}.pc
          DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

file(GLOB sources CONFIGURE_DEPENDS library/*.c)
add_library(logitd_library STATIC ${sources})
target_include_directories(logitd_library PUBLIC include)
target_compile_definitions(logitd_library PUBLIC LD_VERSION="${PROJECT_VERSION}")
target_link_libraries(logitd_library PUBLIC logitd_sequences)
logitd_install_library(logitd FROM logitd_library EXPORT_NAME logitd HEADER logitd.h
                       DESCRIPTION "Sampling and constrained decoding, in process")
target_link_libraries(logitd_library_shared PRIVATE logitd_sequences)
install(FILES include/logitd/options.h include/logitd/values.h
        DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/logitd)

if(NOT LOGITD_LIBRARY_ONLY)
  file(GLOB sources CONFIGURE_DEPENDS client/*.c)
  add_library(logitd_client STATIC ${sources})
  target_link_libraries(logitd_client PUBLIC logitd_library logitd_proto gRPC::core)
  logitd_install_library(logitd-client FROM logitd_client EXPORT_NAME client HEADER client.h
                         DESCRIPTION "A client of the logitd service"
                         REQUIRES "logitd = ${PROJECT_VERSION}")
  # The public functions come from the shared library, and hidden ones from the static.
  target_link_libraries(logitd_client_shared PUBLIC logitd_library_shared
                        PRIVATE logitd_library logitd_proto gRPC::core)

  # So that the examples are held to the project's warnings and lint.
  add_library(logitd_examples OBJECT examples/in_process.c examples/beams.c examples/client.c)
  target_include_directories(logitd_examples PRIVATE include)
endif()

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/logitd)
write_basic_package_version_file(logitd-config-version.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT logitd NAMESPACE logitd:: FILE logitd-targets.cmake DESTINATION ${package})
install(FILES logitd-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/logitd-config-version.cmake
        DESTINATION ${package})
