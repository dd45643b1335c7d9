set(LOGITD_LLAMA_PREFIX "$ENV{LOGITD_LLAMA_PREFIX}" CACHE PATH
    "Where llama.cpp is installed, if not with the system")
if(LOGITD_LLAMA_PREFIX)
  set(where PATHS ${LOGITD_LLAMA_PREFIX} NO_DEFAULT_PATH)
endif()
find_path(llama_headers llama.h ${where} PATH_SUFFIXES include NO_CACHE)
find_library(llama_library llama ${where} PATH_SUFFIXES lib lib64 NO_CACHE)
if(llama_headers AND llama_library)
  file(STRINGS ${llama_headers}/llama.h takes_samplers REGEX "llama_sampler_init *\\(")
endif()
if(LOGITD_LLAMA_PREFIX AND NOT takes_samplers)
  message(FATAL_ERROR "LOGITD_LLAMA_PREFIX must hold lib/libllama, and an include/llama.h that is "
          "recent enough to have llama_sampler_init; ${LOGITD_LLAMA_PREFIX} does not")
elseif(NOT takes_samplers)
  message(STATUS "Leaving out the llama.cpp sampler; set LOGITD_LLAMA_PREFIX to include it")
  return()
endif()

# For the programs of this tree. A conda prefix brings its own C++ runtime, which the linker need
# not resolve, and its own OpenSSL, of which CMake would warn if it chose the run path.
cmake_path(GET llama_library PARENT_PATH llama_folder)
add_library(llama INTERFACE IMPORTED GLOBAL)
target_include_directories(llama INTERFACE ${llama_headers})
target_link_libraries(llama INTERFACE
                      -Wl,${llama_library},-rpath,${llama_folder},--allow-shlib-undefined)

# Static, so that it calls whichever libllama the engine links, and loads no second one.
add_library(logitd_llama STATIC failure.c result.c sampler.c vocabulary.c)
target_include_directories(logitd_llama PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(logitd_llama PUBLIC llama $<BUILD_INTERFACE:logitd_library>
                      $<INSTALL_INTERFACE:logitd::logitd>)
set_target_properties(logitd_llama PROPERTIES OUTPUT_NAME logitd-llama EXPORT_NAME llama)

logitd_install_pkg_config(logitd-llama "logitd as a sampler of llama.cpp"
                          "logitd = ${PROJECT_VERSION}, llama")
install(TARGETS logitd_llama EXPORT logitd)
install(FILES include/logitd/llama.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/logitd)

# So that the example is held to the project's warnings and lint.
add_library(logitd_llama_example OBJECT examples/json.c)
target_link_libraries(logitd_llama_example PRIVATE logitd_llama)
target_include_directories(logitd_llama_example PRIVATE ../c/include)
