add_library(bench_local MODULE library.c)
target_link_libraries(bench_local PRIVATE logitd_library)
target_link_options(bench_local PRIVATE LINKER:--exclude-libs,ALL)
