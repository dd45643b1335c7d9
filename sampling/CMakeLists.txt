find_path(RANDOM123_INCLUDE_DIR Random123/philox.h REQUIRED)

add_library(logitd_sampling STATIC
  adjust.c beam.c candidates.c cut.c elementary.c history.c logprobs.c parameters.c race.c
  sampler.c simd.c sparse.c unlisted.c view.c kernels/portable.c)
target_include_directories(logitd_sampling SYSTEM PUBLIC ${RANDOM123_INCLUDE_DIR})

# Only these files may use the wider instructions; simd.c asks the processor before it offers them.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  target_sources(logitd_sampling PRIVATE kernels/avx2.c kernels/avx512.c)
  set_source_files_properties(kernels/avx2.c PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma;-mf16c")
  set_source_files_properties(kernels/avx512.c PROPERTIES COMPILE_OPTIONS "-mavx512f")
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  target_sources(logitd_sampling PRIVATE kernels/neon.c)
endif()
