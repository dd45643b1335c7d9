#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum {
    CHUNK_SIZE = 1 << 18
};

bool ld_file_fail(struct ld_error *error) {
    char buffer[128];
    return LD_FAIL(error, LD_INVALID_ARGUMENT, "cannot read it: %s",
                   strerror_r(errno, buffer, sizeof buffer));
}

static bool read_all(int file, size_t limit, ld_buffer *contents, struct ld_error *error) {
    for (contents->count = 0; contents->count <= limit;) {
        if (!LD_ARRAY_RESERVE(contents, CHUNK_SIZE)) {
            return ld_out_of_memory(error);
        }
        ssize_t size = read(file, contents->items + contents->count, CHUNK_SIZE);
        if (size <= 0) {
            return size == 0 || ld_file_fail(error);
        }
        contents->count += (size_t)size;
    }
    return LD_FAIL(error, LD_LIMIT_EXCEEDED, "the file is larger than the limit of %zu MiB",
                   limit >> 20);
}

bool ld_file_read(int folder, const char *path, size_t limit, ld_buffer *contents,
                  struct ld_error *error) {
    int file = openat(folder, path, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        return ld_file_fail(error);
    }
    bool whole = read_all(file, limit, contents, error);
    close(file);
    return whole;
}
