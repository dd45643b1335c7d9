file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(logitd_sequence STATIC ${sources})
target_link_libraries(logitd_sequence PUBLIC logitd_sampling logitd_mask)
