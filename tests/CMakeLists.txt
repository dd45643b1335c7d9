pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# Makes a cmocka program of every *_test.c below `folder`. The other C files there are shared by
# those programs, and each links `library` alone, so a dependency the wrong way fails to build.
function(logitd_add_suites folder library)
  file(GLOB_RECURSE suites CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
       ${folder}/*_test.c)
  file(GLOB_RECURSE fixtures CONFIGURE_DEPENDS ${folder}/*.c)
  list(FILTER fixtures EXCLUDE REGEX "_(test|fuzz)\\.c$")
  set(libraries ${library} PkgConfig::CMOCKA m)
  if(fixtures)
    add_library(${folder}_fixtures STATIC ${fixtures})
    target_link_libraries(${folder}_fixtures PUBLIC ${libraries})
    set(libraries ${folder}_fixtures)
  endif()
  foreach(suite IN LISTS suites)
    string(REGEX REPLACE "\\.c$" "" name ${suite})
    string(REPLACE "/" "_" name ${name})
    add_executable(${name} ${suite})
    target_link_libraries(${name} PRIVATE ${libraries})
    add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  endforeach()
endfunction()

logitd_add_suites(sampling logitd_sampling)
logitd_add_suites(mask logitd_mask)
