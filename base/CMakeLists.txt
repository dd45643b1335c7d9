pkg_check_modules(BASE_LIBRARIES REQUIRED IMPORTED_TARGET libxxhash yajl)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(logitd_base STATIC ${sources})
target_link_libraries(logitd_base PUBLIC PkgConfig::BASE_LIBRARIES Threads::Threads m)
