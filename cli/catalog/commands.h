/* The commands under `logitd catalog`. */
#pragma once

#include "cli/command.h"
#include "mask/catalog/catalog.h"

extern const struct ld_command ld_catalog_build_command;
extern const struct ld_command ld_catalog_info_command;

/* Describes it on standard output. */
void ld_catalog_print(const struct ld_catalog *catalog);
