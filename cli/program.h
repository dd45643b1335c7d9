/* The commands that the program has. */
#pragma once

#include <stdio.h>

#include "cli/command.h"

/* Followed by NULL. */
extern const struct ld_command *const ld_commands[];

void ld_help_program(FILE *stream);
