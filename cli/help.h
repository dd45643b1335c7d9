/* What --help prints. */
#pragma once

#include <stdio.h>

#include "cli/command.h"

void ld_help_program(FILE *stream);
void ld_help_command(const struct ld_command *command);
