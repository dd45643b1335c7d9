/* Reads a file that the operator named, whole. It may be a pipe. */
#pragma once

#include "base/array.h"
#include "base/error.h"

/* Replaces `contents`. A relative path starts at the descriptor `folder`, which may be AT_FDCWD.
 * The error does not repeat the path. */
bool ld_file_read(int folder, const char *path, size_t limit, ld_buffer *contents,
                  struct ld_error *error);
/* Sets the error from errno, and is false. */
bool ld_file_fail(struct ld_error *error);
