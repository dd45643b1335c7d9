add_executable(bench_growth growth.c)
target_link_libraries(bench_growth PRIVATE logitd_mask)
