# Fills the wheel from the build in LOGITD_BUILD, so that nothing is compiled twice.
cmake_minimum_required(VERSION 3.25)
project(logitd_prebuilt LANGUAGES NONE)

if(NOT EXISTS ${LOGITD_BUILD}/clients/python-local/logitd_local.abi3.so)
  message(FATAL_ERROR "${LOGITD_BUILD} has no logitd_local; install Python's headers, and build again")
endif()
foreach(folder python-local python-cuda)
  install(SCRIPT ${LOGITD_BUILD}/clients/${folder}/cmake_install.cmake COMPONENT python)
endforeach()
