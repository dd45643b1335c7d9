add_library(bench_finish MODULE binding.c)
target_link_libraries(bench_finish PRIVATE logitd_mask)
# As in the service, calls inside the library are direct.
target_link_options(bench_finish PRIVATE LINKER:--exclude-libs,ALL)
