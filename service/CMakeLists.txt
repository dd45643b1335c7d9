# Each layer links only what it may know of.
function(logitd_add_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "FOLDERS;USES")
  list(TRANSFORM layer_FOLDERS APPEND /*.c)
  file(GLOB sources CONFIGURE_DEPENDS ${layer_FOLDERS})
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${layer_USES})
endfunction()

logitd_add_layer(logitd_batch FOLDERS batch USES logitd_sequence)
logitd_add_layer(logitd_wire FOLDERS wire USES logitd_batch logitd_proto)
set_property(SOURCE wire/encode_info.c PROPERTY COMPILE_DEFINITIONS LD_VERSION="${PROJECT_VERSION}")
logitd_add_layer(logitd_process FOLDERS process USES logitd_base)
logitd_add_layer(logitd_embedded FOLDERS embedded USES logitd_wire logitd_process)
if(SKBUILD)
  return()
endif()

pkg_check_modules(SERVER_LIBRARIES REQUIRED IMPORTED_TARGET libuv libmicrohttpd)

include(CheckSymbolExists)
set(CMAKE_REQUIRED_LIBRARIES gRPC::core)
check_symbol_exists(gpr_set_log_function grpc/support/log.h LD_HAS_GPR_LOG_FUNCTION)
logitd_add_layer(logitd_server FOLDERS server metrics security
                 USES logitd_wire logitd_process gRPC::core PkgConfig::SERVER_LIBRARIES)
target_compile_definitions(logitd_server PRIVATE $<$<BOOL:${LD_HAS_GPR_LOG_FUNCTION}>:LD_HAS_GPR_LOG_FUNCTION>)
target_compile_definitions(logitd_server PUBLIC LD_VERSION="${PROJECT_VERSION}")
# See process/heap.h.
foreach(function malloc calloc realloc reallocarray aligned_alloc free)
  target_link_options(logitd_server INTERFACE LINKER:--wrap=${function})
endforeach()
