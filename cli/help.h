/* What a command's --help prints. */
#pragma once

#include "cli/command.h"

struct ld_variable_name {
    char text[64];
};

struct ld_variable_name ld_variable_of(const struct ld_command *command,
                                       const struct ld_flag *flag);

void ld_help_command(const struct ld_command *command);
