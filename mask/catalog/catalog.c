#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "mask/catalog/layout.h"

enum {
    HUGE_PAGE = 2 << 20
};

/* Huge pages fill faster, and spare each search its misses in the TLB. */
struct ld_catalog_header *ld_catalog_allocate(const struct ld_catalog_header *header, size_t size,
                                              struct ld_error *error) {
    void *file = size < HUGE_PAGE
                     ? malloc(size)
                     : aligned_alloc(HUGE_PAGE, (size + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE);
    if (file == NULL) {
        ld_out_of_memory(error);
        return NULL;
    }
    if (size >= HUGE_PAGE) {
        madvise(file, size, MADV_HUGEPAGE);
    }
    return memcpy(file, header, sizeof *header);
}

struct ld_catalog *ld_catalog_adopt(struct ld_catalog_header *file, size_t size,
                                    struct ld_error *error) {
    struct ld_catalog *catalog = calloc(1, sizeof *catalog);
    if (catalog == NULL) {
        free(file);
        ld_out_of_memory(error);
        return NULL;
    }
    atomic_init(&catalog->references, 1);
    catalog->file = file;
    catalog->file_size = size;
    catalog->items = ld_catalog_items(file);
    catalog->strings = ld_catalog_strings(file, size);
    if (!ld_catalog_check_items(catalog, error) ||
        !ld_stored_masks_init(&catalog->masks, &catalog->items, catalog->facts.token_bound,
                              error)) {
        ld_catalog_release(catalog);
        return NULL;
    }
    catalog->facts.memory = size + ld_stored_masks_memory(&catalog->masks) +
                            catalog->strings.starts.count * sizeof *catalog->strings.starts.items;
    return catalog;
}

struct ld_catalog *ld_catalog_parse(struct ld_bytes file, struct ld_error *error) {
    struct ld_catalog_header header = {0};
    if (file.size == 0) {
        ld_error_set(error, LD_INVALID_ARGUMENT, "it is empty");
        return NULL;
    }
    memcpy(&header, file.data, file.size < sizeof header ? file.size : sizeof header);
    struct ld_catalog_header *copy = ld_catalog_check_header(&header, file.size, error)
                                         ? ld_catalog_allocate(&header, file.size, error)
                                         : NULL;
    return copy == NULL ? NULL
                        : ld_catalog_adopt(memcpy(copy, file.data, file.size), file.size, error);
}

/* Returns the file's size, or 0 on failure. */
static size_t read_header(int descriptor, struct ld_catalog_header *header,
                          struct ld_error *error) {
    struct stat status;
    if (fstat(descriptor, &status) != 0) {
        ld_file_fail(error);
        return 0;
    }
    if (!S_ISREG(status.st_mode)) {
        ld_error_set(error, LD_INVALID_ARGUMENT, "it is not a regular file");
        return 0;
    }
    size_t size = (size_t)status.st_size;
    bool valid = (read(descriptor, header, sizeof *header) >= 0 || ld_file_fail(error)) &&
                 ld_catalog_check_header(header, size, error);
    return valid ? size : 0;
}

static bool read_rest(int descriptor, struct ld_catalog_header *file, size_t size,
                      struct ld_error *error) {
    for (size_t done = sizeof *file; done < size;) {
        ssize_t more = read(descriptor, (char *)file + done, size - done);
        if (more <= 0) {
            return more < 0 ? ld_file_fail(error)
                            : LD_FAIL(error, LD_INVALID_ARGUMENT, "it shrank while it was read");
        }
        done += (size_t)more;
    }
    return true;
}

struct ld_catalog *ld_catalog_load(const char *path, struct ld_error *error) {
    /* Opening a pipe would wait for its writer. */
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) {
        ld_file_fail(error);
        return NULL;
    }
    struct ld_catalog_header header = {0};
    size_t size = read_header(descriptor, &header, error);
    struct ld_catalog_header *file = size > 0 ? ld_catalog_allocate(&header, size, error) : NULL;
    bool whole = file != NULL && read_rest(descriptor, file, size, error);
    close(descriptor);
    if (!whole) {
        free(file);
        return NULL;
    }
    return ld_catalog_adopt(file, size, error);
}

struct ld_catalog *ld_catalog_retain(struct ld_catalog *catalog) {
    atomic_fetch_add(&catalog->references, 1);
    return catalog;
}

void ld_catalog_release(struct ld_catalog *catalog) {
    if (catalog == NULL || atomic_fetch_sub(&catalog->references, 1) > 1) {
        return;
    }
    ld_stored_masks_free(&catalog->masks);
    free(catalog->strings.starts.items);
    free(catalog->used_tokens);
    free(catalog->file);
    free(catalog);
}

bool ld_catalog_is_shared(const struct ld_catalog *catalog) {
    return atomic_load(&catalog->references) > 1;
}

const struct ld_catalog_facts *ld_catalog_facts(const struct ld_catalog *catalog) {
    return &catalog->facts;
}

bool ld_catalog_repeats_an_id(const struct ld_catalog *catalog) {
    const struct ld_items *items = &catalog->items;
    for (uint32_t i = 1; i < items->count; i++) {
        if (items->ids[items->by_id[i - 1]] == items->ids[items->by_id[i]]) {
            return true;
        }
    }
    return false;
}

struct ld_bytes ld_catalog_file(const struct ld_catalog *catalog) {
    return (struct ld_bytes){(const uint8_t *)catalog->file, catalog->file_size};
}
