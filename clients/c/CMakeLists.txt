# logitd_library and logitd_client are static, for the programs of this tree. The shared libraries
# that are installed are made of the same objects.

file(GLOB sources CONFIGURE_DEPENDS library/*.c)
add_library(logitd_library STATIC ${sources})
target_include_directories(logitd_library PUBLIC include)
target_compile_definitions(logitd_library PUBLIC LD_VERSION="${PROJECT_VERSION}")
target_link_libraries(logitd_library PUBLIC logitd_sequences)

pkg_check_modules(GRPC REQUIRED IMPORTED_TARGET grpc)
file(GLOB sources CONFIGURE_DEPENDS client/*.c)
add_library(logitd_client STATIC ${sources})
target_link_libraries(logitd_client PUBLIC logitd_library logitd_proto PkgConfig::GRPC)
