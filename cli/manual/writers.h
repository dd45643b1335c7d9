/* Each of these describes ld_commands on standard output. */
#pragma once

void ld_write_man_page(void);
void ld_write_bash_completion(void);
void ld_write_zsh_completion(void);
