# The man page and the shells' completions, written from the commands' tables of flags.
add_executable(generate_manual generate.c man.c completion.c)
target_link_libraries(generate_manual PRIVATE logitd_commands)
target_link_options(generate_manual PRIVATE LINKER:--as-needed)

add_custom_command(OUTPUT logitd.1 logitd.bash logitd.zsh
                   COMMAND generate_manual logitd.1 logitd.bash logitd.zsh
                   DEPENDS generate_manual)
add_custom_target(manual ALL DEPENDS logitd.1 logitd.bash logitd.zsh)

set(made ${CMAKE_CURRENT_BINARY_DIR})
install(FILES ${made}/logitd.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${made}/logitd.bash RENAME logitd
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
# zsh reads site-functions under /usr/local, but under /usr Debian's reads vendor-completions.
install(FILES ${made}/logitd.zsh RENAME _logitd
        DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
install(FILES ${made}/logitd.zsh RENAME _logitd
        DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
