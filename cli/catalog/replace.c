#include "cli/catalog/replace.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Hidden, so that a service that watches the folder passes over it. */
#define TEMPORARY_NAME ".logitd-XXXXXX"

struct path {
    char text[PATH_MAX + sizeof TEMPORARY_NAME];
};

static bool fail(struct ld_error *error) {
    return LD_FAIL(error, LD_INVALID_ARGUMENT, "cannot write it: %s", strerror(errno));
}

static struct path sibling(const char *path, const char *name) {
    const char *slash = strrchr(path, '/');
    struct path joined;
    snprintf(joined.text, sizeof joined.text, "%.*s%s", slash == NULL ? 0 : (int)(slash + 1 - path),
             path, name);
    return joined;
}

bool ld_file_check_replaceable(const char *path, struct ld_error *error) {
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT, "it exists, and is not a regular file");
    }
    return access(sibling(path, ".").text, W_OK) == 0 || fail(error);
}

static mode_t mode_for(const char *path) {
    struct stat status;
    mode_t mask = umask(0);
    umask(mask);
    return stat(path, &status) == 0 ? status.st_mode & ACCESSPERMS : DEFFILEMODE & ~mask;
}

static bool write_all(int file, struct ld_bytes contents) {
    for (size_t done = 0; done < contents.size;) {
        ssize_t more = write(file, contents.data + done, contents.size - done);
        if (more < 0) {
            return false;
        }
        done += (size_t)more;
    }
    return fsync(file) == 0;
}

static bool write_and_rename(const char *path, struct ld_bytes contents, struct ld_error *error) {
    struct path temporary = sibling(path, TEMPORARY_NAME);
    int file = mkostemp(temporary.text, O_CLOEXEC);
    if (file < 0) {
        return fail(error);
    }
    bool replaced = (fchmod(file, mode_for(path)) == 0 && write_all(file, contents) &&
                     rename(temporary.text, path) == 0) ||
                    fail(error);
    if (!replaced) {
        unlink(temporary.text);
    }
    close(file);
    return replaced;
}

/* Not every file system can, and the file is whole either way. */
static void sync_folder(const char *path) {
    int folder = open(sibling(path, ".").text, O_RDONLY | O_CLOEXEC);
    if (folder >= 0) {
        fsync(folder);
        close(folder);
    }
}

bool ld_file_replace(const char *path, struct ld_bytes contents, struct ld_error *error) {
    /* An interrupt waits, so that it leaves no temporary file. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    bool replaced = write_and_rename(path, contents, error);
    sigprocmask(SIG_SETMASK, &before, NULL);
    sync_folder(path);
    return replaced;
}
