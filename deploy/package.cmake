# What is installed beside the program and the libraries, and the Debian package of it all.
install(DIRECTORY proto/logitd TYPE INCLUDE FILES_MATCHING PATTERN *.proto)
install(DIRECTORY docs/ TYPE DOC)
# systemd reads lib/, whatever the system calls its folder of libraries.
install(FILES deploy/systemd/logitd.service DESTINATION lib/systemd/system)
install(FILES deploy/systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME logitd.conf)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_PACKAGE_CONTACT "The logitd project")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Model workers stream logits to logitd over gRPC. It applies penalties, bans
and constraints, and answers with tokens, logprobs and text. This package has
the program, the C library and client, their headers, and the protocol.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# This also makes the package run ldconfig.
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
# Otherwise CPack overwrites install_manifest.txt, which `sudo cmake --install` leaves as root's.
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_COMPONENTS_ALL Unspecified)
include(CPack)
