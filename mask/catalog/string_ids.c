#include "mask/catalog/string_ids.h"

#include "base/utf8.h"

bool ld_string_id_check(struct ld_bytes id, struct ld_error *error) {
    if (id.size > LD_MAX_STRING_ID_SIZE) {
        return LD_FAIL(error, LD_LIMIT_EXCEEDED, "the id has %zu bytes; the limit is %d", id.size,
                       LD_MAX_STRING_ID_SIZE);
    }
    if (id.size == 0) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT, "the id is empty");
    }
    return (ld_utf8_valid_prefix(id) == id.size && memchr(id.data, 0, id.size) == NULL) ||
           LD_FAIL(error, LD_INVALID_ARGUMENT, "the id is %s; a string id is UTF-8, without NUL",
                   ld_quote(id).text);
}

struct entry {
    const char *string;
    size_t item;
};

static int compare_entries(const void *left, const void *right) {
    return strcmp(((const struct entry *)left)->string, ((const struct entry *)right)->string);
}

bool ld_string_ids_rank(const char *given, int64_t *ids, size_t count, ld_buffer *text) {
    struct entry *entries = malloc(count * sizeof *entries);
    if (entries == NULL) {
        return false;
    }
    for (size_t item = 0; item < count; item++) {
        entries[item] = (struct entry){given + ids[item], item};
    }
    qsort(entries, count, sizeof *entries, compare_entries);
    bool written = true;
    int64_t rank = -1;
    for (size_t i = 0; written && i < count; i++) {
        if (i == 0 || compare_entries(&entries[i - 1], &entries[i]) != 0) {
            written = LD_ARRAY_APPEND(text, entries[i].string, strlen(entries[i].string) + 1);
            rank++;
        }
        ids[entries[i].item] = rank;
    }
    free(entries);
    return written;
}

bool ld_string_ids_index(struct ld_string_ids *strings, struct ld_error *error) {
    struct ld_bytes before = {0};
    for (size_t start = 0; start < strings->size; start += before.size + 1) {
        const char *text = strings->text + start;
        struct ld_bytes id = {(const uint8_t *)text, strnlen(text, strings->size - start)};
        if (start + id.size == strings->size || !ld_string_id_check(id, error) ||
            ld_bytes_compare(before, id) >= 0) {
            return LD_FAIL(error, LD_INVALID_ARGUMENT,
                           "the catalog is damaged: its ids are not strings in order");
        }
        if (!LD_ARRAY_PUSH(&strings->starts, (uint32_t)start)) {
            return ld_out_of_memory(error);
        }
        before = id;
    }
    return true;
}

int64_t ld_string_ids_find(const struct ld_string_ids *strings, struct ld_bytes id) {
    for (int64_t low = 0, high = (int64_t)strings->starts.count; low < high;) {
        int64_t middle = low + (high - low) / 2;
        int order = ld_bytes_compare(ld_bytes_of(ld_string_id_at(strings, middle)), id);
        if (order == 0) {
            return middle;
        }
        if (order < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return -1;
}
