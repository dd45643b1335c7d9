#include "library/beams.h"

struct hypothesis {
    logitd_hypothesis base;
    struct ld_arena arena;
};

bool ld_take_beam_options(const logitd_beam_options *given, struct ld_beam_options *taken,
                          struct ld_error *error) {
    static const enum ld_early_stopping rules[] = {
        [LOGITD_EARLY_STOPPING_UNLIKELY] = LD_STOP_UNLIKELY,
        [LOGITD_EARLY_STOPPING_AT_ONCE] = LD_STOP_AT_ONCE,
        [LOGITD_EARLY_STOPPING_NEVER] = LD_STOP_NEVER,
    };
    logitd_beam_options options = logitd_beam_options_of(0);
    if (!ld_check_given(given, "the logitd_beam_options", error) ||
        !ld_take_struct(given, &options, "logitd_beam_options", error)) {
        return false;
    }
    if ((size_t)options.early_stopping >= LD_COUNT_OF(rules)) {
        return LD_FAIL(
            error, LD_INVALID_ARGUMENT,
            "early_stopping is %d; it must be LOGITD_EARLY_STOPPING_UNLIKELY, _AT_ONCE or _NEVER",
            (int)options.early_stopping);
    }
    *taken = (struct ld_beam_options){
        .settings = {.width = options.width,
                     .length_penalty = options.length_penalty,
                     .normalise_after_mask = options.normalise == LOGITD_NORMALISE_AFTER_MASK,
                     .early_stopping = rules[options.early_stopping]}};
    return (unsigned)options.normalise <= LOGITD_NORMALISE_AFTER_MASK ||
           LD_FAIL(error, LD_INVALID_ARGUMENT,
                   "normalise is %d; it must be LOGITD_NORMALISE_BEFORE_MASK or _AFTER_MASK",
                   (int)options.normalise);
}

struct ld_beam_history *ld_beam_history_new(uint32_t width) {
    struct ld_beam_history *history = calloc(1, sizeof *history);
    if (history == NULL || !LD_ARRAY_PUSH(&history->nodes, (struct ld_beam_node){0}) ||
        !LD_ARRAY_PUSH(&history->running, (struct ld_beam_tip){0})) {
        ld_beam_history_free(history);
        return NULL;
    }
    history->width = width;
    return history;
}

static void keep_finished(struct ld_beam_history *history, size_t count) {
    while (history->finished.count > count) {
        struct hypothesis *last =
            (struct hypothesis *)history->finished.items[--history->finished.count];
        ld_arena_free(&last->arena);
        free(last);
    }
}

void ld_beam_history_free(struct ld_beam_history *history) {
    if (history != NULL) {
        keep_finished(history, 0);
        free(history->nodes.items);
        free(history->texts.items);
        free(history->running.items);
        free(history->finished.items);
        free(history);
    }
}

void ld_beam_history_spell(const struct ld_beam_history *history, size_t beam,
                           logitd_token *tokens) {
    uint32_t node = history->running.items[beam].node;
    for (size_t i = history->length; i-- > 0; node = history->nodes.items[node].parent) {
        tokens[i] = history->nodes.items[node].token;
    }
}

/* Returns the size of a running beam's text, and unless `end` is NULL writes it to end there. */
static size_t write_text(const struct ld_beam_history *history, size_t beam, char *end) {
    const struct ld_beam_node *nodes = history->nodes.items;
    size_t total = 0;
    for (uint32_t node = history->running.items[beam].node; node != 0; node = nodes[node].parent) {
        size_t start = nodes[node - 1].text_end;
        size_t size = nodes[node].text_end - start;
        total += size;
        if (end != NULL && size > 0) {
            memcpy(end - total, history->texts.items + start, size);
        }
    }
    return total;
}

/* Returns NULL when memory runs out. */
static const logitd_text *copy_texts(logitd_texts texts, struct ld_arena *arena) {
    logitd_text *copies = ld_arena_copy(arena, texts.items, texts.count, sizeof *copies);
    for (size_t i = 0; copies != NULL && i < texts.count; i++) {
        copies[i].data = ld_arena_copy(arena, copies[i].data, copies[i].size + 1, 1);
        if (copies[i].data == NULL) {
            return NULL;
        }
    }
    return copies;
}

static bool add_finished(struct ld_beam_history *history, const logitd_result *beam) {
    struct hypothesis *hypothesis = calloc(1, sizeof *hypothesis);
    if (hypothesis == NULL || !LD_ARRAY_PUSH(&history->finished, &hypothesis->base)) {
        free(hypothesis);
        return false;
    }
    size_t inherited = write_text(history, beam->parent, NULL);
    char *text = LD_ARENA_NEW(&hypothesis->arena, char, inherited + beam->text.size + 1);
    logitd_token *tokens = LD_ARENA_NEW(&hypothesis->arena, logitd_token, history->length + 1);
    const int64_t *ids =
        ld_arena_copy(&hypothesis->arena, beam->items.items, beam->items.count, sizeof *ids);
    const logitd_text *strings = copy_texts(beam->item_strings, &hypothesis->arena);
    if (text == NULL || tokens == NULL || ids == NULL || strings == NULL) {
        return false;
    }
    write_text(history, beam->parent, text + inherited);
    memcpy(text + inherited, beam->text.data, beam->text.size);
    ld_beam_history_spell(history, beam->parent, tokens);
    tokens[history->length] = beam->token;
    hypothesis->base = (logitd_hypothesis){.tokens = {tokens, history->length + 1},
                                           .text = {text, inherited + beam->text.size},
                                           .score = beam->score,
                                           .finish = beam->finish,
                                           .matches = beam->matches,
                                           .items = {ids, beam->items.count},
                                           .item_strings = {strings, beam->item_strings.count}};
    return true;
}

/* Sorts in those from `first` on. Of equal scores, the one that finished earlier comes first. */
static void rank_finished(struct ld_beam_history *history, size_t first) {
    const logitd_hypothesis **items = history->finished.items;
    for (size_t i = first; i < history->finished.count; i++) {
        const logitd_hypothesis *item = items[i];
        size_t place = i;
        for (; place > 0 && items[place - 1]->score < item->score; place--) {
            items[place] = items[place - 1];
        }
        items[place] = item;
    }
    keep_finished(history, history->width);
}

static bool add_node(struct ld_beam_history *history, const logitd_result *beam) {
    return LD_ARRAY_APPEND(&history->texts, beam->text.data, beam->text.size) &&
           LD_ARRAY_PUSH(&history->nodes,
                         (struct ld_beam_node){history->running.items[beam->parent].node,
                                               beam->token, history->texts.count});
}

bool ld_beam_history_add(struct ld_beam_history *history, const logitd_result *step) {
    const struct ld_beam_history before = *history;
    bool added = LD_ARRAY_RESERVE(&history->running, step->running_count);
    for (size_t i = 0; added && i < step->finished_count; i++) {
        added = add_finished(history, step->finished[i]);
    }
    for (size_t i = 0; added && i < step->running_count; i++) {
        added = add_node(history, step->running[i]);
    }
    if (!added) {
        keep_finished(history, before.finished.count);
        history->nodes.count = before.nodes.count;
        history->texts.count = before.texts.count;
        return false;
    }
    rank_finished(history, before.finished.count);
    history->running.count = step->running_count;
    for (size_t i = 0; i < step->running_count; i++) {
        history->running.items[i] =
            (struct ld_beam_tip){(uint32_t)(before.nodes.count + i), step->running[i]->score};
    }
    history->length++;
    return true;
}
