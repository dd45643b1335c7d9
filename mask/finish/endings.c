/* An ending is built from its end, and cut into tokens on the way by dynamic programming: its count
 * is one more than the least after any token that it starts with. */
#include "mask/finish/endings.h"

#include "mask/finish/clash.h"

const struct ld_tail ld_no_ending = {.size = LD_FAR, .token_count = LD_FAR};

static struct ld_endings *make_endings(struct ld_machine *machine, struct ld_alphabet *alphabet) {
    struct ld_trie_summary *summary = ld_trie_summary_get(machine->index);
    bool can_avoid = alphabet->phrases != NULL || alphabet->stand_ins.count > 0;
    struct ld_endings *endings = summary == NULL ? NULL : calloc(1 + can_avoid, sizeof *endings);
    if (endings != NULL) {
        ld_entry_retain(&alphabet->entry);
        ld_meter_memory(&machine->meter, alphabet->entry.size);
        *endings = (struct ld_endings){machine, alphabet, summary, .memo.meter = &machine->meter};
        if (can_avoid) {
            endings[1] = *endings;
            endings[1].heedless = endings;
            endings->avoiding = &endings[1];
        }
    } else if (summary != NULL) {
        ld_entry_release(&summary->entry);
    }
    return endings;
}

struct ld_endings *ld_endings_of(struct ld_machine *machine, struct ld_alphabet *alphabet) {
    struct ld_endings **link = &machine->endings;
    while (*link != NULL && !ld_key_equal((*link)->alphabet->entry.key, alphabet->entry.key)) {
        link = &(*link)->next;
    }
    struct ld_endings *endings = *link != NULL ? *link : make_endings(machine, alphabet);
    if (endings != NULL) {
        *link = endings->next;
        endings->next = machine->endings;
        machine->endings = endings;
    }
    ld_meter_allocated(&machine->meter, endings != NULL);
    return ld_meter_ok(&machine->meter) ? endings : NULL;
}

static void forget(struct ld_endings *endings) {
    for (size_t i = 0; i < endings->sets.count; i++) {
        ld_entry_release(&endings->sets.items[i]->entry);
    }
    free(endings->sets.items);
    ld_memo_free(&endings->memo);
}

void ld_endings_free(struct ld_endings *endings) {
    while (endings != NULL) {
        struct ld_endings *next = endings->next;
        forget(endings);
        if (endings->avoiding != NULL) {
            forget(endings->avoiding);
        }
        ld_entry_release(&endings->alphabet->entry);
        ld_entry_release(&endings->summary->entry);
        free(endings);
        endings = next;
    }
}

const void *ld_endings_kind(struct ld_endings *endings, const ld_memo_kinds *kinds,
                            uint32_t phrase) {
    if (phrase == LD_SEARCH_START) {
        return &kinds->at_start;
    }
    void *kind = ld_memo_find_memory(&endings->memo, &kinds->by_phrase, phrase);
    if (kind == NULL) {
        kind = ld_memo_allocate(&endings->memo, 1, 1);
        ld_memo_put(&endings->memo, &kinds->by_phrase, phrase, (uintptr_t)kind);
    }
    return kind;
}

/* ---- Tokens ---- */

static void offer_token(struct ld_tail *tail, uint32_t token, const struct ld_tail *after) {
    if (token != LD_NO_TOKEN && after->token_count < tail->token_count) {
        tail->token_count = after->token_count + 1;
        tail->first_token = token;
        tail->after_first_token = after;
    }
}

static bool starts_phrase(const struct ld_endings *endings, const struct ld_tail *tail) {
    struct ld_phrase_reading first =
        ld_phrases_read(endings->alphabet->phrases, LD_SEARCH_START,
                        ld_text_of_move(endings, tail->move, &(uint8_t){0}));
    return first.has_phrase || ld_ending_completes_phrase(endings, first.state, tail->next);
}

static void offer_tokens(const struct ld_endings *endings, struct ld_tail *tail) {
    if (tail->move >= LD_TOKEN_MOVE(0)) {
        offer_token(tail, tail->move - LD_TOKEN_MOVE(0), tail->next);
    }
    const struct ld_trie *trie = &endings->machine->index->text;
    uint32_t node = LD_TRIE_ROOT;
    for (const struct ld_tail *at = tail; at->next != NULL && at->move < LD_TOKEN_MOVE(0);
         at = at->next) {
        node = ld_trie_child(trie, node, (uint8_t)(at->move - LD_BYTE_MOVE(0)));
        if (node == LD_TRIE_ROOT) {
            break;
        }
        offer_token(tail, ld_alphabet_token_at(endings->alphabet, trie, node), at->next);
    }
}

const struct ld_tail *ld_ending_prepend(struct ld_endings *endings, uint32_t move,
                                        const struct ld_tail *next) {
    if (next->size >= LD_MAX_ENDING_SIZE) {
        return &ld_no_ending;
    }
    struct ld_tail *tail = ld_memo_find_memory(&endings->memo, next, move);
    if (tail != NULL) {
        return tail;
    }
    tail = ld_memo_allocate(&endings->memo, 1, sizeof *tail);
    if (tail == NULL) {
        return &ld_no_ending;
    }
    *tail = (struct ld_tail){next, move, .size = next->size + 1, .token_count = LD_FAR};
    tail->has_phrase =
        endings->alphabet->phrases != NULL && (next->has_phrase || starts_phrase(endings, tail));
    if (!tail->has_phrase) {
        offer_tokens(endings, tail);
    }
    ld_memo_put(&endings->memo, next, move, (uintptr_t)tail);
    return tail;
}
