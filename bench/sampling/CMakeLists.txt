set(LOGITD_LLAMA_PREFIX "" CACHE PATH "Where llama.cpp is installed, to time its sampler too")

add_executable(sampling_timer timer.c logitd.c plain_read.c)
target_link_libraries(sampling_timer PRIVATE logitd_sampling)
# The limit is a read with the widest loads that this machine has.
set_source_files_properties(plain_read.c PROPERTIES COMPILE_OPTIONS -march=native)

if(LOGITD_LLAMA_PREFIX)
  find_library(llama_library llama PATHS ${LOGITD_LLAMA_PREFIX} PATH_SUFFIXES lib lib64
               NO_DEFAULT_PATH NO_CACHE REQUIRED)
  target_sources(sampling_timer PRIVATE llama_cpp.c)
  set_source_files_properties(llama_cpp.c PROPERTIES COMPILE_OPTIONS -march=native)
  target_compile_definitions(sampling_timer PRIVATE LOGITD_HAS_LLAMA)
  target_include_directories(sampling_timer SYSTEM PRIVATE ${LOGITD_LLAMA_PREFIX}/include)
  target_link_libraries(sampling_timer PRIVATE ${llama_library} m)
  # A conda prefix brings its own C++ runtime, which the linker need not resolve.
  target_link_options(sampling_timer PRIVATE LINKER:--allow-shlib-undefined)
endif()
