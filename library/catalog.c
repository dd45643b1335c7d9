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

static bool add_item(struct ld_catalog_builder *builder, const logitd_catalog_items *items,
                     size_t index, struct ld_error *error) {
    struct ld_token_list tuple;
    struct ld_bytes string;
    if (!ld_take_tokens(items->tuples[index], "the tuple", &tuple, error)) {
        return false;
    }
    if (items->string_ids != NULL) {
        return ld_take_text(items->string_ids[index], "the id", &string, error) &&
               ld_catalog_builder_add_string(builder, string, tuple, error);
    }
    return ld_catalog_builder_add(builder, items->ids == NULL ? (int64_t)index : items->ids[index],
                                  tuple, error);
}

static bool add_items(struct ld_catalog_builder *builder, const logitd_catalog_items *given,
                      struct ld_error *error) {
    logitd_catalog_items items = logitd_catalog_items_of(NULL, 0);
    if (!ld_take_struct(given, &items, "logitd_catalog_items", error) ||
        !ld_check_list(items.tuples, items.count, "tuples", error) ||
        !ld_check_list(items.offsets, items.offset_count, "offsets", error)) {
        return false;
    }
    if (items.ids != NULL && items.string_ids != NULL) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "the items have ids and string_ids; give one of them");
    }
    if (items.offsets != NULL && items.offset_count == 0) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT, "the items have offsets, but offset_count is 0");
    }
    builder->offsets = (struct ld_level_offsets){items.offsets, items.offset_count};
    for (size_t i = 0; i < items.count; i++) {
        if (!add_item(builder, &items, i, error)) {
            ld_error_prefix(error, "tuples[%zu]", i);
            return false;
        }
    }
    return true;
}

logitd_catalog *logitd_catalog_new(const logitd_catalog_items *items, logitd_error *error) {
    struct ld_error cause;
    struct ld_catalog_builder builder = {0};
    struct ld_catalog *built =
        add_items(&builder, items, &cause) ? ld_catalog_builder_finish(&builder, &cause) : NULL;
    ld_catalog_builder_free(&builder);
    return built == NULL ? ld_report(&cause, error) : new_handle(built, "", error);
}

logitd_catalog *logitd_catalog_from_items(const logitd_tokens *tuples, const int64_t *ids,
                                          size_t count, logitd_error *error) {
    logitd_catalog_items items = logitd_catalog_items_of(tuples, count);
    items.ids = ids;
    return logitd_catalog_new(&items, error);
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

static bool take_filter(const logitd_options *options, struct ld_item_filter *filter,
                        struct ld_arena *arena, struct ld_error *error) {
    logitd_items excluded = options->excluded_items;
    logitd_texts excluded_strings = options->excluded_item_strings;
    logitd_items included =
        options->included_items != NULL ? *options->included_items : (logitd_items){0};
    logitd_texts included_strings = options->included_item_strings != NULL
                                        ? *options->included_item_strings
                                        : (logitd_texts){0};
    *filter = (struct ld_item_filter){
        .excluded = {excluded.items, excluded.count, NULL, excluded_strings.count},
        .included = {included.items, included.count, NULL, included_strings.count},
        .has_included = options->included_items != NULL || options->included_item_strings != NULL,
    };
    return ld_check_list(excluded.items, excluded.count, "excluded_items", error) &&
           ld_check_list(included.items, included.count, "included_items", error) &&
           ld_take_texts(excluded_strings, "excluded_item_strings", &filter->excluded.strings,
                         arena, error) &&
           ld_take_texts(included_strings, "included_item_strings", &filter->included.strings,
                         arena, error);
}

bool ld_take_catalog(const logitd_options *options, struct ld_sequence_options *taken,
                     struct ld_arena *arena, struct ld_error *error) {
    const struct ld_item_filter *filter = &taken->item_filter;
    if (!take_filter(options, &taken->item_filter, arena, error)) {
        return false;
    }
    if (options->catalog == NULL) {
        return (ld_item_filter_size(filter) == 0 && !filter->has_included) ||
               LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "a list of included or excluded items needs a catalog");
    }
    taken->catalog = options->catalog->items;
    return options->constraint == NULL ||
           LD_FAIL(error, LD_INVALID_ARGUMENT,
                   "the options have a constraint and a catalog; give one of them");
}
