add_library(bench_catalog MODULE timer.c)
target_link_libraries(bench_catalog PRIVATE logitd_library)
# As in the service, calls inside the library are direct.
target_link_options(bench_catalog PRIVATE LINKER:--exclude-libs,ALL)
