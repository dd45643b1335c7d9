# A project of its own, which uses an installed logitd and llama.cpp.
cmake_minimum_required(VERSION 3.16)
project(logitd_llama_example LANGUAGES C CXX)

find_package(llama REQUIRED)
find_package(logitd 0.1 REQUIRED)

add_executable(json json.c)
target_link_libraries(json PRIVATE llama logitd::llama logitd::client)
