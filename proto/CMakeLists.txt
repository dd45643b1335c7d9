find_program(PROTOC protoc REQUIRED)
find_program(PROTOC_GEN_C protoc-gen-c REQUIRED)
pkg_check_modules(PROTOBUF_C REQUIRED IMPORTED_TARGET libprotobuf-c)

file(GLOB own RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS logitd/v1/*.proto)
set(compiled ${own})
set(protoc ${PROTOC} -I ${CMAKE_CURRENT_SOURCE_DIR})
# A wheel has no server, which alone has the health and reflection services.
if(NOT SKBUILD)
  find_path(GRPC_PROTO_DIRECTORY grpc/health/v1/health.proto PATH_SUFFIXES ../share/grpc-proto
            REQUIRED)
  find_path(PROTOBUF_PROTO_DIRECTORY google/protobuf/descriptor.proto REQUIRED)
  set(served ${own} grpc/health/v1/health.proto grpc/reflection/v1/reflection.proto)
  set(compiled ${served} google/protobuf/descriptor.proto)
  list(APPEND protoc -I ${GRPC_PROTO_DIRECTORY} -I ${PROTOBUF_PROTO_DIRECTORY})
endif()

list(TRANSFORM compiled REPLACE "\\.proto$" ".pb-c.c" OUTPUT_VARIABLE sources)
list(TRANSFORM compiled REPLACE "\\.proto$" ".pb-c.h" OUTPUT_VARIABLE headers)
add_custom_command(
  OUTPUT ${sources} ${headers}
  COMMAND ${protoc} --plugin=${PROTOC_GEN_C} --c_out=. ${compiled}
  DEPENDS ${own})

# Reflection hands out these descriptors, comments included.
add_custom_command(
  OUTPUT descriptors.c descriptors.binpb
  COMMAND ${protoc} --include_source_info --descriptor_set_out=descriptors.binpb ${served}
          grpc/reflection/v1alpha/reflection.proto
  COMMAND ${CMAKE_COMMAND} -DINPUT=descriptors.binpb -DOUTPUT=descriptors.c -DNAME=ld_descriptors
          -P ${PROJECT_SOURCE_DIR}/base/embed.cmake
  DEPENDS ${own} ${PROJECT_SOURCE_DIR}/base/embed.cmake)

add_library(logitd_proto STATIC ${sources})
if(NOT SKBUILD)
  target_sources(logitd_proto PRIVATE descriptors.c)
endif()
target_include_directories(logitd_proto SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(logitd_proto PUBLIC PkgConfig::PROTOBUF_C)
