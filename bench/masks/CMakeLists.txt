add_library(bench_masks MODULE binding.c)
target_link_libraries(bench_masks PRIVATE logitd_mask)
# As in the service, calls inside the library are direct.
target_link_options(bench_masks PRIVATE LINKER:--exclude-libs,ALL)
