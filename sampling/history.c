/* A digital search tree in one array. The path to a token follows its bits from the lowest up, so
 * no choice of tokens makes it longer than an id has bits. The sampler just walks the array. */
#include "sampling/history.h"

#include <stdlib.h>
#include <string.h>

/* Item 0 is the root, so no link can lead to it. */
#define NO_CHILD 0

struct ld_history {
    struct ld_seen *items;
    uint32_t prompt_count;
    uint32_t count;
    uint32_t capacity;
};

/* Returns the token's item, or NULL. `*link` becomes the link that leads there, or would. */
static struct ld_seen *find(struct ld_history *history, uint32_t token, uint32_t **link) {
    *link = NULL;
    if (history->count == 0) {
        return NULL;
    }
    struct ld_seen *item = history->items;
    for (uint32_t path = token; item->token != token; path >>= 1) {
        *link = &item->children[path & 1];
        if (**link == NO_CHILD) {
            return NULL;
        }
        item = &history->items[**link];
    }
    return item;
}

static bool make_room(struct ld_history *history) {
    if (history->count < history->capacity) {
        return true;
    }
    uint32_t capacity = history->capacity + history->capacity / 2 + 16;
    struct ld_seen *items = realloc(history->items, capacity * sizeof *items);
    if (items == NULL) {
        return false;
    }
    history->items = items;
    history->capacity = capacity;
    return true;
}

static struct ld_seen *find_or_add(struct ld_history *history, uint32_t token) {
    if (!make_room(history)) {
        return NULL;
    }
    uint32_t *link;
    struct ld_seen *item = find(history, token, &link);
    if (item == NULL) {
        if (link != NULL) {
            *link = history->count;
        }
        item = &history->items[history->count++];
        *item = (struct ld_seen){.token = token};
    }
    return item;
}

struct ld_history *ld_history_new(const uint32_t *prompt, uint32_t prompt_length) {
    struct ld_history *history = calloc(1, sizeof *history);
    if (history == NULL) {
        return NULL;
    }
    for (uint32_t i = 0; i < prompt_length; i++) {
        if (find_or_add(history, prompt[i]) == NULL) {
            ld_history_free(history);
            return NULL;
        }
    }
    history->prompt_count = history->count;
    return history;
}

struct ld_history *ld_history_copy(const struct ld_history *history) {
    struct ld_history *copy = ld_history_new(NULL, 0);
    if (copy == NULL || history->count == 0) {
        return copy;
    }
    copy->items = malloc(history->count * sizeof *copy->items);
    if (copy->items == NULL) {
        ld_history_free(copy);
        return NULL;
    }
    memcpy(copy->items, history->items, history->count * sizeof *copy->items);
    copy->prompt_count = history->prompt_count;
    copy->count = copy->capacity = history->count;
    return copy;
}

void ld_history_free(struct ld_history *history) {
    if (history != NULL) {
        free(history->items);
        free(history);
    }
}

bool ld_history_push(struct ld_history *history, uint32_t token) {
    struct ld_seen *item = find_or_add(history, token);
    if (item == NULL) {
        return false;
    }
    item->output_count++;
    return true;
}

void ld_history_pop(struct ld_history *history, uint32_t token) {
    uint32_t *link;
    struct ld_seen *item = find(history, token, &link);
    if (item == NULL || item->output_count == 0) {
        return;
    }
    item->output_count--;
    /* The newest item is a leaf, so tokens taken back in reverse order leave nothing behind. */
    while (history->count > history->prompt_count &&
           history->items[history->count - 1].output_count == 0) {
        find(history, history->items[history->count - 1].token, &link);
        if (link != NULL) {
            *link = NO_CHILD;
        }
        history->count--;
    }
}

struct ld_seen_list ld_history_seen(const struct ld_history *history) {
    return (struct ld_seen_list){history->items, history->prompt_count, history->count};
}
