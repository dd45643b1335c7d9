# A project of its own, which uses an installed logitd.
cmake_minimum_required(VERSION 3.16)
project(logitd_examples LANGUAGES C)

find_package(logitd 0.1 REQUIRED)

add_executable(in_process in_process.c)
target_link_libraries(in_process PRIVATE logitd::logitd)

add_executable(beams beams.c)
target_link_libraries(beams PRIVATE logitd::logitd)

if(TARGET logitd::client)
  add_executable(client client.c)
  target_link_libraries(client PRIVATE logitd::client)
endif()
