/* A file of credentials, as it is now. One that cannot be read counts as empty. */
#pragma once

#include <sys/stat.h>

#include "base/array.h"
#include "base/error.h"

/* Zeros but for `path` and `limit`, at first. Without a path it is empty, and never changes. */
struct ld_watched_file {
    const char *path; /* borrowed */
    size_t limit;
    ld_buffer contents;
    struct ld_error fault; /* why it cannot be read, or LD_OK */
    struct stat status;    /* from just before it was read */
};

/* Reads it again. Returns whether it has been written, replaced or removed since the last time. */
bool ld_watched_file_read(struct ld_watched_file *file);

/* A quick look, which can miss a write that came within a clock tick of the one before. */
bool ld_watched_file_is_stale(const struct ld_watched_file *file);

static inline struct ld_bytes ld_watched_file_bytes(const struct ld_watched_file *file) {
    return (struct ld_bytes){file->contents.items, file->contents.count};
}

void ld_watched_file_free(struct ld_watched_file *file);
