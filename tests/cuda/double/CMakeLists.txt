# Sanitizers cannot follow the switches between fibres, and emulation is too slow unoptimised.
set_directory_properties(PROPERTIES COMPILE_OPTIONS "" LINK_OPTIONS "")

add_library(cuda_double SHARED context.c kernels.cpp memory.c streams.c threads.c)
target_compile_features(cuda_double PRIVATE cxx_std_17)
target_compile_options(cuda_double PRIVATE
  -O2 -Wall -Wextra -Wno-unknown-pragmas -ffp-contract=off -fno-strict-aliasing
  -fno-semantic-interposition -fcf-protection=none)
target_include_directories(cuda_double BEFORE PRIVATE include)
target_include_directories(cuda_double SYSTEM PUBLIC ${CUDA_INCLUDE_DIR} PRIVATE ${RANDOM123_INCLUDE_DIR})
target_link_libraries(cuda_double PRIVATE Threads::Threads)
set_target_properties(cuda_double PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
