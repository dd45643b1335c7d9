file(GLOB sources CONFIGURE_DEPENDS client/*.c platform/*.c)
add_library(logitd_client STATIC ${sources})
target_include_directories(logitd_client PUBLIC include)
target_link_libraries(logitd_client PUBLIC logitd_library logitd_proto gRPC::core)
logitd_install_library(logitd-client FROM logitd_client EXPORT_NAME client
                       DESCRIPTION "A client of the logitd service"
                       REQUIRES "logitd = ${PROJECT_VERSION}")
# The public functions come from the shared library, and hidden ones from the static.
target_link_libraries(logitd_client_shared PUBLIC logitd_library_shared
                      PRIVATE logitd_library logitd_proto gRPC::core)
# gRPC's threads run until the process ends, so dlclose must not unload their code.
target_link_options(logitd_client_shared PRIVATE LINKER:-z,nodelete)

# So that the examples are held to the project's warnings and lint.
file(GLOB examples CONFIGURE_DEPENDS examples/*.c)
add_library(logitd_examples OBJECT ${examples})
target_link_libraries(logitd_examples PRIVATE logitd_client)
