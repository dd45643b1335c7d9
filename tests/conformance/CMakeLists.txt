add_library(conformance_engine MODULE engine.c ../mask/probe.c)
target_link_libraries(conformance_engine PRIVATE logitd_mask)
# As in the service, calls inside the library are direct.
target_link_options(conformance_engine PRIVATE LINKER:--exclude-libs,ALL ${probe_link_options})
