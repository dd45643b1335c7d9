#include "library/catalog.h"

#include "library/arguments.h"
#include "mask/catalog/builder.h"

/* Takes over `items`. */
static logitd_catalog *new_handle(struct ld_catalog *items, const char *name, logitd_error *error) {
    logitd_catalog *catalog = malloc(sizeof *catalog + strlen(name) + 1);
    if (catalog == NULL) {
        struct ld_error cause;
        ld_out_of_memory(&cause);
        ld_catalog_release(items);
        return ld_report(&cause, error);
    }
    atomic_init(&catalog->references, 1);
    catalog->items = items;
    memcpy(catalog->name, name, strlen(name) + 1);
    return catalog;
}

logitd_catalog *logitd_catalog_from_file(const char *path, logitd_error *error) {
    struct ld_error cause;
    if (!ld_check_given(path, "the path", &cause)) {
        return ld_report(&cause, error);
    }
    struct ld_catalog *items = ld_catalog_load(path, &cause);
    if (items == NULL) {
        ld_error_prefix(&cause, "%s", ld_quote(ld_bytes_of(path)).text);
        return ld_report(&cause, error);
    }
    return new_handle(items, "", error);
}

static bool add_items(struct ld_catalog_builder *builder, const logitd_tokens *tuples,
                      const int64_t *ids, size_t count, struct ld_error *error) {
    for (size_t i = 0; i < count; i++) {
        struct ld_token_list tuple;
        if (!ld_take_tokens(tuples[i], "the tuple", &tuple, error) ||
            !ld_catalog_builder_add(builder, ids == NULL ? (int64_t)i : ids[i], tuple, error)) {
            ld_error_prefix(error, "tuples[%zu]", i);
            return false;
        }
    }
    return true;
}

logitd_catalog *logitd_catalog_from_items(const logitd_tokens *tuples, const int64_t *ids,
                                          size_t count, logitd_error *error) {
    struct ld_error cause;
    struct ld_catalog_builder builder = {0};
    bool added = ld_check_list(tuples, count, "tuples", &cause) &&
                 add_items(&builder, tuples, ids, count, &cause);
    struct ld_catalog *items = added ? ld_catalog_builder_finish(&builder, &cause) : NULL;
    ld_catalog_builder_free(&builder);
    return items == NULL ? ld_report(&cause, error) : new_handle(items, "", error);
}

logitd_catalog *logitd_catalog_named(const char *name, logitd_error *error) {
    struct ld_error cause;
    return ld_check_given(name, "the name", &cause) ? new_handle(NULL, name, error)
                                                    : ld_report(&cause, error);
}

void logitd_catalog_free(logitd_catalog *catalog) {
    if (catalog != NULL && atomic_fetch_sub(&catalog->references, 1) == 1) {
        ld_catalog_release(catalog->items);
        free(catalog);
    }
}
