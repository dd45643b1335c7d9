cmake_minimum_required(VERSION 3.25)
project(logitd VERSION 0.1.0 DESCRIPTION "A sampling service for inference engines" LANGUAGES C)

option(LOGITD_LIBRARY_ONLY "Build liblogitd alone, without gRPC, protobuf or libuv" OFF)
option(LOGITD_TESTS "Build the unit tests" OFF)
option(LOGITD_FUZZ "Build the fuzzers, with clang" OFF)
option(LOGITD_BENCH "Build the benchmarks" OFF)
option(LOGITD_CONFORMANCE "Build the engine of scripts/conformance" OFF)
option(LOGITD_SAMPLING_ONLY "Build nothing outside sampling/ but its tests" OFF)
option(LOGITD_WERROR "Treat warnings as errors" OFF)
set(LOGITD_SANITIZE "" CACHE STRING "Sanitizers, as -fsanitize takes them")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

# The build type for sanitizers: assertions on, and quick both to build and to run.
set(CMAKE_C_FLAGS_SANITIZE "-O1 -gline-tables-only")

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${LOGITD_WERROR})

add_compile_definitions(_GNU_SOURCE)
add_compile_options(
  -Wall -Wextra -Wpedantic -Wshadow -Wformat=2 -Wvla -Wstrict-prototypes -Wmissing-prototypes
  -fno-semantic-interposition
  # A compiler that fuses multiplies and adds as it likes would change results between machines.
  -ffp-contract=off)
include(CheckPIESupported)
check_pie_supported()
add_compile_options(-fstack-protector-strong -fstack-clash-protection)
add_link_options(LINKER:-z,relro,-z,now,-z,noexecstack)
if(NOT LOGITD_SANITIZE AND NOT CMAKE_BUILD_TYPE STREQUAL "Debug")
  add_compile_options(-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2)
endif()
if(LOGITD_SANITIZE)
  add_compile_options(-fsanitize=${LOGITD_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${LOGITD_SANITIZE})
endif()
include_directories(${PROJECT_SOURCE_DIR})

include(GNUInstallDirs)
# What is installed goes on finding a gRPC that is not the system's.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
set(CMAKE_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE
    GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

add_subdirectory(sampling)
if(NOT LOGITD_SAMPLING_ONLY)
  add_subdirectory(mask)
  if(NOT LOGITD_LIBRARY_ONLY)
    # Not through pkg-config, which takes many minutes to walk the graph of a current Abseil.
    find_path(GRPC_INCLUDE_DIR grpc/grpc.h REQUIRED)
    find_library(GRPC_LIBRARY grpc REQUIRED)
    find_library(GPR_LIBRARY gpr REQUIRED)
    # CMAKE_INSTALL_RPATH_USE_LINK_PATH leaves out a folder that is inside the checkout.
    cmake_path(IS_PREFIX PROJECT_SOURCE_DIR ${GRPC_LIBRARY} NORMALIZE grpc_is_inside)
    if(grpc_is_inside)
      cmake_path(GET GRPC_LIBRARY PARENT_PATH grpc_folder)
      list(APPEND CMAKE_INSTALL_RPATH ${grpc_folder})
    endif()
    add_library(gRPC::core INTERFACE IMPORTED)
    target_include_directories(gRPC::core INTERFACE ${GRPC_INCLUDE_DIR})
    target_link_libraries(gRPC::core INTERFACE ${GRPC_LIBRARY} ${GPR_LIBRARY})
    add_subdirectory(proto)
  endif()
  add_subdirectory(service)
  add_subdirectory(clients/c)
  add_subdirectory(clients/llama)
  install(FILES LICENSE TYPE DOC)
  if(NOT LOGITD_LIBRARY_ONLY)
    include(deploy/package.cmake)
  endif()
endif()

if(LOGITD_TESTS OR LOGITD_FUZZ)
  enable_testing()
  add_subdirectory(tests)
endif()
if(LOGITD_CONFORMANCE)
  add_subdirectory(tests/conformance)
endif()
if(LOGITD_BENCH)
  add_subdirectory(bench)
endif()
