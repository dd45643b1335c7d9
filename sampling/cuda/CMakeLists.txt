# The host code is always built. nvcc, where there is one, compiles the kernels into an image that is
# embedded in it, and that goes to the driver when a GPU is first used.
find_program(LOGITD_NVCC nvcc PATHS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES bin
             DOC "The CUDA compiler, or OFF to build without kernels")
set(LOGITD_CUDA_ARCHITECTURES "" CACHE STRING
    "Such as 80;90. Unset, it is each family from Ampere on that nvcc knows")

if(LOGITD_NVCC)
  set(architectures ${LOGITD_CUDA_ARCHITECTURES})
  if(NOT architectures AND CMAKE_BUILD_TYPE MATCHES "^Rel|^MinSizeRel")
    execute_process(COMMAND ${LOGITD_NVCC} --list-gpu-code OUTPUT_VARIABLE known)
    string(REGEX MATCHALL "sm_(80|90|100|120)" architectures "${known}")
    list(TRANSFORM architectures REPLACE sm_ "")
  endif()
  # The driver compiles this PTX for any GPU that has no code of its own.
  set(targets -gencode=arch=compute_80,code=compute_80)
  foreach(number IN LISTS architectures)
    list(APPEND targets -gencode=arch=compute_${number},code=sm_${number})
  endforeach()
  add_custom_command(
    OUTPUT kernels.fatbin
    COMMAND ${LOGITD_NVCC} -fatbin -O3 -std=c++17 --fmad=false -Xfatbin=-compress-all ${targets}
            $<$<BOOL:${LOGITD_WERROR}>:-Werror=all-warnings> -I${PROJECT_SOURCE_DIR}
            -Xcompiler=-idirafter,${RANDOM123_INCLUDE_DIR} -MD -MF kernels.d
            -MT ${CMAKE_CURRENT_BINARY_DIR}/kernels.fatbin
            ${CMAKE_CURRENT_SOURCE_DIR}/kernels/kernels.cu -o kernels.fatbin
    DEPENDS kernels/kernels.cu
    DEPFILE kernels.d
    COMMAND_EXPAND_LISTS)
  set(image ${CMAKE_CURRENT_BINARY_DIR}/kernels.fatbin)
else()
  message(STATUS "Leaving out the CUDA kernels; put nvcc on PATH to include them")
  set(image ${CMAKE_CURRENT_BINARY_DIR}/no-kernels)
  file(GENERATE OUTPUT ${image} CONTENT "")
endif()
add_custom_command(
  OUTPUT image.c
  COMMAND ${CMAKE_COMMAND} -DINPUT=${image} -DOUTPUT=image.c -DNAME=ld_cuda_image
          -P ${PROJECT_SOURCE_DIR}/base/embed.cmake
  DEPENDS ${image})

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(logitd_cuda STATIC ${sources} image.c)
target_link_libraries(logitd_cuda PUBLIC logitd_sampling logitd_base ${CMAKE_DL_LIBS})
