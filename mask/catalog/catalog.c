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
struct ld_catalog_header *ld_catalog_allocate(const struct ld_catalog_header *header,
                                              struct ld_error *error) {
    size_t size = ld_catalog_file_size(header);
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

struct ld_catalog *ld_catalog_adopt(struct ld_catalog_header *file, struct ld_error *error) {
    struct ld_catalog *catalog = calloc(1, sizeof *catalog);
    if (catalog == NULL) {
        free(file);
        ld_out_of_memory(error);
        return NULL;
    }
    atomic_init(&catalog->references, 1);
    catalog->file = file;
    catalog->file_size = ld_catalog_file_size(file);
    catalog->items = ld_catalog_items(file);
    if (!ld_catalog_check_items(catalog, error) || !ld_catalog_store_masks(catalog, error)) {
        ld_catalog_release(catalog);
        return NULL;
    }
    catalog->facts.memory = catalog->file_size +
                            catalog->masks.count * sizeof *catalog->masks.items +
                            catalog->mask_words.count * sizeof *catalog->mask_words.items +
                            catalog->mask_of_run.capacity * sizeof *catalog->mask_of_run.slots;
    return catalog;
}

struct ld_catalog *ld_catalog_parse(struct ld_bytes file, struct ld_error *error) {
    struct ld_catalog_header header = {0};
    if (file.size > 0) {
        memcpy(&header, file.data, file.size < sizeof header ? file.size : sizeof header);
    }
    struct ld_catalog_header *copy = ld_catalog_check_header(&header, file.size, error)
                                         ? ld_catalog_allocate(&header, error)
                                         : NULL;
    return copy == NULL ? NULL : ld_catalog_adopt(memcpy(copy, file.data, file.size), error);
}

static bool read_header(int descriptor, struct ld_catalog_header *header, struct ld_error *error) {
    struct stat status;
    if (fstat(descriptor, &status) != 0) {
        return ld_file_fail(error);
    }
    if (!S_ISREG(status.st_mode)) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT, "it is not a regular file");
    }
    return (read(descriptor, header, sizeof *header) >= 0 || ld_file_fail(error)) &&
           ld_catalog_check_header(header, (size_t)status.st_size, error);
}

static bool read_rest(int descriptor, struct ld_catalog_header *file, struct ld_error *error) {
    size_t size = ld_catalog_file_size(file);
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
    struct ld_catalog_header *file =
        read_header(descriptor, &header, error) ? ld_catalog_allocate(&header, error) : NULL;
    bool whole = file != NULL && read_rest(descriptor, file, error);
    close(descriptor);
    if (!whole) {
        free(file);
        return NULL;
    }
    return ld_catalog_adopt(file, error);
}

struct ld_catalog *ld_catalog_retain(struct ld_catalog *catalog) {
    atomic_fetch_add(&catalog->references, 1);
    return catalog;
}

void ld_catalog_release(struct ld_catalog *catalog) {
    if (catalog == NULL || atomic_fetch_sub(&catalog->references, 1) > 1) {
        return;
    }
    ld_table_free(&catalog->mask_of_run);
    free(catalog->mask_words.items);
    free(catalog->masks.items);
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

struct ld_bytes ld_catalog_file(const struct ld_catalog *catalog) {
    return (struct ld_bytes){(const uint8_t *)catalog->file, catalog->file_size};
}
