add_executable(sampling_timer timer.c logitd.c plain_read.c)
target_link_libraries(sampling_timer PRIVATE logitd_sampling)
# The limit is a read with the widest loads that this machine has.
set_source_files_properties(plain_read.c PROPERTIES COMPILE_OPTIONS -march=native)

if(LOGITD_LLAMA_PREFIX)
  target_sources(sampling_timer PRIVATE llama_cpp.c)
  set_source_files_properties(llama_cpp.c PROPERTIES COMPILE_OPTIONS -march=native)
  target_compile_definitions(sampling_timer PRIVATE LOGITD_HAS_LLAMA)
  target_link_libraries(sampling_timer PRIVATE llama m)
endif()
