#include "service/security/watched_file.h"

#include <fcntl.h>

#include "base/file.h"

/* It follows symbolic links, which is how Kubernetes swaps a Secret's files. */
static bool look(const char *path, struct stat *status, struct ld_error *error) {
    if (stat(path, status) != 0) {
        *status = (struct stat){0};
        return ld_file_fail(error);
    }
    return S_ISREG(status->st_mode) ||
           LD_FAIL(error, LD_INVALID_ARGUMENT,
                   "it must be a regular file, since it is read again while the service runs");
}

static bool is_same(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

bool ld_watched_file_read(struct ld_watched_file *file) {
    if (file->path == NULL) {
        return false;
    }
    struct ld_watched_file next = {.path = file->path, .limit = file->limit};
    bool readable = look(next.path, &next.status, &next.fault) &&
                    ld_file_read(AT_FDCWD, next.path, next.limit, &next.contents, &next.fault);
    /* An untouched file still holds what it did, even if there is no descriptor to open it with.
     * Otherwise a stranger could end every stream by using up the connections. */
    bool changed =
        !is_same(&next.status, &file->status) ||
        (readable && !ld_bytes_equal(ld_watched_file_bytes(&next), ld_watched_file_bytes(file)));
    if (!readable) {
        next.contents.count = 0;
    }
    if (changed || file->contents.count == 0) {
        ld_watched_file_free(file);
        *file = next;
    } else {
        ld_watched_file_free(&next);
    }
    return changed;
}

bool ld_watched_file_is_stale(const struct ld_watched_file *file) {
    if (file->path == NULL) {
        return false;
    }
    struct stat status;
    struct ld_error unreported;
    look(file->path, &status, &unreported);
    return !is_same(&status, &file->status);
}

void ld_watched_file_free(struct ld_watched_file *file) {
    free(file->contents.items);
}
