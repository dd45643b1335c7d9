find_path(RANDOM123_INCLUDE_DIR Random123/philox.h REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.c cpu/*.c)
add_library(logitd_sampling STATIC ${sources} cpu/kernels/portable.c)
target_link_libraries(logitd_sampling PUBLIC m)
target_include_directories(logitd_sampling SYSTEM PUBLIC ${RANDOM123_INCLUDE_DIR})

# Only these files may use the wider instructions; simd.c asks the processor before it offers them.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  target_sources(logitd_sampling PRIVATE cpu/kernels/avx2.c cpu/kernels/avx512.c)
  set_source_files_properties(cpu/kernels/avx2.c PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma;-mf16c")
  set_source_files_properties(cpu/kernels/avx512.c PROPERTIES COMPILE_OPTIONS "-mavx512f")
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  target_sources(logitd_sampling PRIVATE cpu/kernels/neon.c)
endif()
