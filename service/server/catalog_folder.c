#include "service/server/catalog_folder.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>

#include "base/file.h"
#include "base/utf8.h"
#include "service/process/heap.h"
#include "service/process/journal.h"

#define SUFFIX ".catalog"
#define SCAN_MILLISECONDS 500

/* The catalog's name, or nothing for a file that is none. The protocol's names are UTF-8. */
static struct ld_bytes name_of(const char *file_name) {
    struct ld_bytes whole = ld_bytes_of(file_name);
    size_t size = whole.size - strlen(SUFFIX);
    bool is_catalog = file_name[0] != '.' && whole.size > strlen(SUFFIX) &&
                      strcmp(file_name + size, SUFFIX) == 0 &&
                      ld_utf8_valid_prefix(whole) == whole.size;
    return (struct ld_bytes){whole.data, is_catalog ? size : 0};
}

static struct ld_catalog_file *find_or_add(struct ld_catalog_folder *folder, struct ld_bytes name) {
    for (size_t i = 0; i < folder->files.count; i++) {
        if (ld_bytes_is(name, folder->files.items[i].name)) {
            return &folder->files.items[i];
        }
    }
    if (!LD_ARRAY_PUSH(&folder->files, (struct ld_catalog_file){0})) {
        ld_out_of_memory(&folder->error);
        return NULL;
    }
    struct ld_catalog_file *file = &folder->files.items[folder->files.count - 1];
    memcpy(file->name, name.data, name.size);
    return file;
}

static bool is_same_version(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

/* The status is taken first, so a version that arrives during the load is noticed next time. */
static void load_if_new(const struct ld_catalog_folder *folder, struct ld_catalog_file *file) {
    char path[PATH_MAX + LD_CATALOG_NAME_SIZE + sizeof SUFFIX];
    snprintf(path, sizeof path, "%s/%s" SUFFIX, folder->path, file->name);
    struct stat status;
    if (stat(path, &status) != 0) {
        status = (struct stat){.st_size = -1};
    }
    bool tried = is_same_version(&status, &file->status);
    if (tried && !file->lacks_memory) {
        return;
    }
    struct ld_error error;
    file->status = status;
    file->fresh = ld_catalog_load(path, &error);
    file->lacks_memory = file->fresh == NULL && error.code == LD_EXHAUSTED;
    if (file->fresh == NULL && !tried) {
        ld_journal(LD_ERROR, LD_FIELDS({"catalog", file->name}), "a catalog is refused: %s%s",
                   error.message, file->lacks_memory ? "; raise --memory" : "");
    }
}

static bool list_files(struct ld_catalog_folder *folder, DIR *directory) {
    size_t count = 0;
    for (const struct dirent *entry; errno = 0, (entry = readdir(directory)) != NULL;) {
        struct ld_bytes name = name_of(entry->d_name);
        if (name.size == 0) {
            continue;
        }
        if (++count > LD_MAX_NAMED_CATALOGS) {
            return LD_FAIL(&folder->error, LD_LIMIT_EXCEEDED, "it has more than %d catalogs",
                           LD_MAX_NAMED_CATALOGS);
        }
        struct ld_catalog_file *file = find_or_add(folder, name);
        if (file == NULL) {
            return false;
        }
        file->present = true;
    }
    return errno == 0 || ld_file_fail(&folder->error);
}

static bool scan(struct ld_catalog_folder *folder) {
    DIR *directory = opendir(folder->path);
    if (directory == NULL) {
        return ld_file_fail(&folder->error);
    }
    for (size_t i = 0; i < folder->files.count; i++) {
        folder->files.items[i].present = false;
    }
    bool listed = list_files(folder, directory);
    closedir(directory);
    ld_heap_set_ceiling(folder->heap_ceiling);
    for (size_t i = 0; listed && i < folder->files.count; i++) {
        if (folder->files.items[i].present) {
            load_if_new(folder, &folder->files.items[i]);
        }
    }
    return listed;
}

static void publish(struct ld_catalogs *catalogs, struct ld_catalog_file *file) {
    const struct ld_catalog_facts *facts = ld_catalog_facts(file->fresh);
    file->lacks_memory = !ld_catalogs_name(catalogs, file->name, file->fresh);
    if (!file->lacks_memory) {
        ld_journal(LD_INFO, LD_FIELDS({"catalog", file->name}),
                   "loaded a catalog of %u items, whose hash starts %02x%02x%02x%02x",
                   facts->item_count, facts->hash[0], facts->hash[1], facts->hash[2],
                   facts->hash[3]);
    }
    ld_catalog_release(file->fresh);
    file->fresh = NULL;
}

static void move_names(struct ld_catalog_folder *folder) {
    for (size_t i = folder->files.count; i-- > 0;) {
        struct ld_catalog_file *file = &folder->files.items[i];
        if (file->fresh != NULL) {
            publish(folder->catalogs, file);
        } else if (!file->present) {
            ld_journal(LD_INFO, LD_FIELDS({"catalog", file->name}), "a catalog's file has gone");
            ld_catalogs_name(folder->catalogs, file->name, NULL);
            *file = folder->files.items[--folder->files.count];
        }
    }
}

static void scan_on_thread(uv_work_t *work) {
    struct ld_catalog_folder *folder = work->data;
    bool failed_before = folder->failing;
    folder->failing = !scan(folder);
    if (folder->failing && !failed_before) {
        ld_journal(LD_ERROR, NULL, "the catalogs stay as they are; their folder: %s",
                   folder->error.message);
    }
}

static void after_scan(uv_work_t *work, int status) {
    struct ld_catalog_folder *folder = work->data;
    (void)status;
    folder->scanning = false;
    if (!folder->failing) {
        move_names(folder);
    }
}

static void tick(uv_timer_t *timer) {
    struct ld_catalog_folder *folder = timer->data;
    ld_catalogs_sweep(folder->catalogs);
    if (!folder->scanning) {
        folder->scanning =
            uv_queue_work(timer->loop, &folder->work, scan_on_thread, after_scan) == 0;
    }
}

bool ld_catalog_folder_open(struct ld_catalog_folder *folder, uv_loop_t *loop, const char *path,
                            struct ld_catalogs *catalogs, size_t heap_ceiling,
                            struct ld_error *error) {
    *folder = (struct ld_catalog_folder){.path = path,
                                         .catalogs = catalogs,
                                         .heap_ceiling = heap_ceiling,
                                         .timer.data = folder,
                                         .work.data = folder};
    if (!scan(folder)) {
        *error = folder->error;
        ld_error_prefix(error, "--catalogs %s", ld_quote(ld_bytes_of(path)).text);
        return false;
    }
    move_names(folder);
    uv_timer_init(loop, &folder->timer);
    uv_timer_start(&folder->timer, tick, SCAN_MILLISECONDS, SCAN_MILLISECONDS);
    return true;
}

void ld_catalog_folder_close(struct ld_catalog_folder *folder) {
    free(folder->files.items);
}
