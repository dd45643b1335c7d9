find_library(CSV_LIBRARY csv REQUIRED)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/cli/(main|manual/[^/]*)\\.c$")
add_library(logitd_commands STATIC ${sources})
target_link_libraries(logitd_commands PUBLIC logitd_server logitd_client ${CSV_LIBRARY} m)

enable_language(CXX)
# abseil.cc needs no C++ runtime, and the compiler's may be older than the one that gRPC brings.
set(CMAKE_CXX_IMPLICIT_LINK_LIBRARIES "")
find_library(ABSEIL_MUTEX_LIBRARY absl_synchronization REQUIRED)
add_library(logitd_abseil OBJECT abseil.cc)
# The project's options are for the C compiler, which may be of another make.
set_target_properties(logitd_abseil PROPERTIES COMPILE_OPTIONS "" COMPILE_DEFINITIONS "")
target_compile_features(logitd_abseil PRIVATE cxx_std_17)
target_link_libraries(logitd_abseil PUBLIC gRPC::core ${ABSEIL_MUTEX_LIBRARY})

add_executable(logitd main.c)
target_link_libraries(logitd PRIVATE logitd_commands logitd_abseil)
target_link_options(logitd PRIVATE LINKER:--as-needed)
set_target_properties(logitd PROPERTIES LINKER_LANGUAGE C
                                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS logitd)
add_subdirectory(manual)
