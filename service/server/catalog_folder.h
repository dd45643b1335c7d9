/* Keeps the named catalogs in step with a folder of NAME.catalog files.
 *
 * It looks twice a second, which unlike inotify also sees network file systems and swapped links.
 * Files are read on a thread of libuv's, and the loop only moves the names. */
#pragma once

#include <sys/stat.h>
#include <uv.h>

#include "service/batch/catalogs.h"

#define LD_MAX_NAMED_CATALOGS 1024

struct ld_catalog_file {
    char name[LD_CATALOG_NAME_SIZE];
    struct stat status; /* of the version that was last tried */
    bool present;
    bool lacks_memory; /* and so that version is to be tried again */
    struct ld_catalog *fresh;
};

/* All zeros is closed. */
struct ld_catalog_folder {
    const char *path;
    struct ld_catalogs *catalogs;
    size_t heap_ceiling;
    LD_ARRAY(struct ld_catalog_file) files; /* the scan's while it runs */
    bool scanning;
    bool failing; /* the last scan did, as `error` says */
    struct ld_error error;
    uv_timer_t timer;
    uv_work_t work;
};

/* Loads the folder before it returns. A file that is refused is logged, and fails nothing else. */
bool ld_catalog_folder_open(struct ld_catalog_folder *folder, uv_loop_t *loop, const char *path,
                            struct ld_catalogs *catalogs, size_t heap_ceiling,
                            struct ld_error *error);
/* Once the loop has run out. */
void ld_catalog_folder_close(struct ld_catalog_folder *folder);
