find_package(OpenSSL REQUIRED COMPONENTS Crypto)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/regex/unicode/generate\\.c$")

find_path(UNICODE_DATA CaseFolding.txt PATHS /usr/share/unicode /usr/share/unicode/ucd REQUIRED
          DOC "The folder of the Unicode Character Database")
add_executable(generate_unicode regex/unicode/generate.c)
add_custom_command(OUTPUT unicode_tables.c
                   COMMAND generate_unicode ${UNICODE_DATA} unicode_tables.c
                   DEPENDS generate_unicode ${UNICODE_DATA}/CaseFolding.txt)

add_library(logitd_mask STATIC ${sources} unicode_tables.c)
target_link_libraries(logitd_mask PUBLIC logitd_base OpenSSL::Crypto)
