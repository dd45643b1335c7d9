# Each layer links only what it may know of.
function(logitd_add_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "FOLDERS;USES")
  list(TRANSFORM layer_FOLDERS APPEND /*.c)
  file(GLOB sources CONFIGURE_DEPENDS ${layer_FOLDERS})
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${layer_USES})
endfunction()

logitd_add_layer(logitd_sequences FOLDERS sequence batch USES logitd_sampling logitd_mask)
if(LOGITD_LIBRARY_ONLY)
  return()
endif()

pkg_check_modules(SERVER_LIBRARIES REQUIRED IMPORTED_TARGET libuv libmicrohttpd)

include(CheckSymbolExists)
set(CMAKE_REQUIRED_LIBRARIES gRPC::core)
check_symbol_exists(gpr_set_log_function grpc/support/log.h LD_HAS_GPR_LOG_FUNCTION)
logitd_add_layer(logitd_wire FOLDERS wire USES logitd_sequences logitd_proto)
logitd_add_layer(logitd_process FOLDERS process USES logitd_mask)
logitd_add_layer(logitd_server FOLDERS server metrics security
                 USES logitd_wire logitd_process gRPC::core PkgConfig::SERVER_LIBRARIES)
target_compile_definitions(logitd_server PRIVATE $<$<BOOL:${LD_HAS_GPR_LOG_FUNCTION}>:LD_HAS_GPR_LOG_FUNCTION>)
# See process/heap.h.
foreach(function malloc calloc realloc reallocarray aligned_alloc free)
  target_link_options(logitd_server INTERFACE LINKER:--wrap=${function})
endforeach()
target_compile_definitions(logitd_server PUBLIC LD_VERSION="${PROJECT_VERSION}")

find_library(CSV_LIBRARY csv REQUIRED)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS cli/*.c ${PROJECT_SOURCE_DIR}/bench/load/*.c)
list(FILTER sources EXCLUDE REGEX "/cli/(main|manual/[^/]*)\\.c$")
add_library(logitd_commands STATIC ${sources})
target_link_libraries(logitd_commands PUBLIC logitd_server logitd_client ${CSV_LIBRARY} m)

add_executable(logitd cli/main.c)
target_link_libraries(logitd PRIVATE logitd_commands)
target_link_options(logitd PRIVATE LINKER:--as-needed)
set_target_properties(logitd PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS logitd)
add_subdirectory(cli/manual)
