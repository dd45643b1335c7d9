# These suites use NVIDIA's driver. They find the double by their run path, unless LD_PRELOAD names
# the real one, as `scripts/test cuda` has it do on a GPU.
enable_language(CXX)
file(REAL_PATH ${LOGITD_NVCC} nvcc)
cmake_path(GET nvcc PARENT_PATH toolkit)
find_path(CUDA_INCLUDE_DIR cuda.h REQUIRED
          HINTS ${toolkit}/../include ${toolkit}/../targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include)

add_subdirectory(double)

add_library(gpu_fixtures STATIC gpu.c)
target_link_libraries(gpu_fixtures PUBLIC cuda_double PkgConfig::CMOCKA)

add_library(cuda_fixtures STATIC trial.c)
target_link_libraries(cuda_fixtures PUBLIC gpu_fixtures logitd_cuda sampling_fixtures)

function(logitd_add_cuda_suites libraries)
  foreach(name IN LISTS ARGN)
    add_executable(cuda_${name}_test ${name}_test.c)
    target_link_libraries(cuda_${name}_test PRIVATE ${libraries})
    add_test(NAME cuda_${name}_test COMMAND cuda_${name}_test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  endforeach()
endfunction()

logitd_add_cuda_suites(cuda_fixtures agreement driver sparse steps)
logitd_add_cuda_suites("gpu_fixtures;clients_fixtures" engine game loop)
target_sources(cuda_engine_test PRIVATE ${PROJECT_SOURCE_DIR}/clients/c/examples/decode_loop.c)
