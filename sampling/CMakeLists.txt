find_path(RANDOM123_INCLUDE_DIR Random123/philox.h REQUIRED)

add_library(logitd_sampling STATIC
  adjust.c beam.c candidates.c chain.c cut.c details.c elementary.c history.c kept.c logprobs.c
  moments.c parameters.c race.c repeats.c sampler.c simd.c sparse.c stages.c typical.c unlisted.c
  view.c kernels/portable.c)
target_link_libraries(logitd_sampling PUBLIC m)
target_include_directories(logitd_sampling SYSTEM PUBLIC ${RANDOM123_INCLUDE_DIR})

# Only these files may use the wider instructions; simd.c asks the processor before it offers them.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  target_sources(logitd_sampling PRIVATE kernels/avx2.c kernels/avx512.c)
  set_source_files_properties(kernels/avx2.c PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma;-mf16c")
  set_source_files_properties(kernels/avx512.c PROPERTIES COMPILE_OPTIONS "-mavx512f")
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  target_sources(logitd_sampling PRIVATE kernels/neon.c)
endif()
