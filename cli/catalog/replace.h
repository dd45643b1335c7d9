/* Writes a file so that a reader, or a crash, finds either all of the old one or all of the new. */
#pragma once

#include "base/error.h"

/* A file that is replaced keeps its permissions. The error does not repeat the path. */
bool ld_file_replace(const char *path, struct ld_bytes contents, struct ld_error *error);
/* Finds the usual reasons why that would fail, before time is spent on the contents. */
bool ld_file_check_replaceable(const char *path, struct ld_error *error);
