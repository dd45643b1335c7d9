/* The trie of the strings is laid out breadth first, so that a state's children are neighbours and
 * every fallback leads to a lower number. The shallowest states, where text spends its time, also
 * get a row with the answer for every byte, for as many rows as keep the memory linear. */
#include "base/search.h"

#include <stdlib.h>

enum {
    ROW_CELLS_PER_STATE = 32
};

struct node {
    uint32_t first_child;
    uint32_t child_count;
    uint32_t fallback; /* the state of this one's longest proper ending */
    uint32_t depth;
    struct ld_found found;
};

struct ld_search {
    struct node *nodes;
    uint8_t *labels; /* the byte that leads to each state */
    uint32_t count;
    uint32_t capacity;
    uint32_t *rows;
    uint32_t row_count;
    uint32_t column_count;
    uint16_t columns[256]; /* bytes that no string holds share column 0 */
};

struct numbered_string {
    struct ld_bytes string;
    uint32_t index;
};

/* The sorted entries that a state is a prefix of. */
struct string_span {
    uint32_t begin;
    uint32_t end;
};

static int compare_entries(const void *left, const void *right) {
    const struct numbered_string *a = left;
    const struct numbered_string *b = right;
    int order = ld_bytes_compare(a->string, b->string);
    return order != 0 ? order : (a->index > b->index) - (a->index < b->index);
}

static void add_children(struct ld_search *search, uint32_t state,
                         const struct numbered_string *entries, struct string_span *spans) {
    struct node *node = &search->nodes[state];
    node->first_child = search->count;
    for (uint32_t i = spans[state].begin; i < spans[state].end; i++) {
        struct ld_bytes string = entries[i].string;
        if (string.size == node->depth) {
            if (node->found.size == 0) {
                node->found = (struct ld_found){node->depth, entries[i].index};
            }
            continue;
        }
        uint8_t byte = string.data[node->depth];
        if (node->child_count == 0 || search->labels[search->count - 1] != byte) {
            search->labels[search->count] = byte;
            search->nodes[search->count].depth = node->depth + 1;
            spans[search->count++].begin = i;
            node->child_count++;
        }
        spans[search->count - 1].end = i + 1;
    }
}

static bool build_trie(struct ld_search *search, const struct ld_bytes *strings, size_t count) {
    size_t most_states = 1;
    for (size_t i = 0; i < count; i++) {
        most_states += strings[i].size;
    }
    if (most_states > UINT32_MAX) {
        return false;
    }
    struct numbered_string *entries = calloc(count + 1, sizeof *entries);
    struct string_span *spans = calloc(most_states, sizeof *spans);
    search->capacity = (uint32_t)most_states;
    search->nodes = calloc(most_states, sizeof *search->nodes);
    search->labels = calloc(most_states, 1);
    bool allocated =
        entries != NULL && spans != NULL && search->nodes != NULL && search->labels != NULL;
    if (allocated) {
        for (uint32_t i = 0; i < count; i++) {
            entries[i] = (struct numbered_string){strings[i], i};
        }
        qsort(entries, count, sizeof *entries, compare_entries);
        spans[LD_SEARCH_START].end = (uint32_t)count;
        search->count = 1;
        for (uint32_t state = 0; state < search->count; state++) {
            add_children(search, state, entries, spans);
        }
    }
    free(entries);
    free(spans);
    return allocated;
}

static bool allocate_rows(struct ld_search *search) {
    search->column_count = 1;
    for (uint32_t state = 1; state < search->count; state++) {
        if (search->columns[search->labels[state]] == 0) {
            search->columns[search->labels[state]] = (uint16_t)search->column_count++;
        }
    }
    /* There are no more columns than states, so the start always has a row. */
    size_t affordable = (size_t)search->count * ROW_CELLS_PER_STATE / search->column_count;
    search->row_count = affordable < search->count ? (uint32_t)affordable : search->count;
    search->rows = calloc(search->row_count, search->column_count * sizeof *search->rows);
    return search->rows != NULL;
}

static void link_children(struct ld_search *search, uint32_t state) {
    const struct node *node = &search->nodes[state];
    size_t width = search->column_count;
    if (state != LD_SEARCH_START && state < search->row_count) {
        memcpy(&search->rows[state * width], &search->rows[node->fallback * width],
               width * sizeof *search->rows);
    }
    for (uint32_t i = node->first_child; i < node->first_child + node->child_count; i++) {
        struct node *child = &search->nodes[i];
        if (state != LD_SEARCH_START) {
            child->fallback = ld_search_step(search, node->fallback, search->labels[i]);
        }
        if (child->found.size == 0) {
            child->found = search->nodes[child->fallback].found;
        }
        if (state < search->row_count) {
            search->rows[state * width + search->columns[search->labels[i]]] = i;
        }
    }
}

struct ld_search *ld_search_new(const struct ld_bytes *strings, size_t count) {
    struct ld_search *search = calloc(1, sizeof *search);
    if (search == NULL || !build_trie(search, strings, count) || !allocate_rows(search)) {
        ld_search_free(search);
        return NULL;
    }
    for (uint32_t state = 0; state < search->count; state++) {
        link_children(search, state);
    }
    return search;
}

void ld_search_free(struct ld_search *search) {
    if (search != NULL) {
        free(search->nodes);
        free(search->labels);
        free(search->rows);
        free(search);
    }
}

size_t ld_search_memory(const struct ld_search *search) {
    return sizeof *search + search->capacity * (sizeof *search->nodes + sizeof *search->labels) +
           (size_t)search->row_count * search->column_count * sizeof *search->rows;
}

uint32_t ld_search_state_count(const struct ld_search *search) {
    return search->count;
}

uint32_t ld_search_step(const struct ld_search *search, uint32_t state, uint8_t byte) {
    uint32_t column = search->columns[byte];
    if (column == 0) {
        return LD_SEARCH_START;
    }
    while (state >= search->row_count) {
        const struct node *node = &search->nodes[state];
        const uint8_t *label = memchr(search->labels + node->first_child, byte, node->child_count);
        if (label != NULL) {
            return (uint32_t)(label - search->labels);
        }
        state = node->fallback;
    }
    return search->rows[(size_t)state * search->column_count + column];
}

uint32_t ld_search_depth(const struct ld_search *search, uint32_t state) {
    return search->nodes[state].depth;
}

struct ld_found ld_search_found(const struct ld_search *search, uint32_t state) {
    return search->nodes[state].found;
}
