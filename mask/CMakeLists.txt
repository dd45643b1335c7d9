find_package(OpenSSL REQUIRED COMPONENTS Crypto)
pkg_check_modules(MASK_LIBRARIES REQUIRED IMPORTED_TARGET libxxhash yajl)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(logitd_mask STATIC ${sources})
target_link_libraries(logitd_mask PUBLIC PkgConfig::MASK_LIBRARIES OpenSSL::Crypto Threads::Threads m)
