#include "mask/compose/token_choice.h"

#include "mask/guide.h"
#include "mask/regex/recogniser.h"
#include "mask/strings/choice.h"
#include "mask/tokens/assembly.h"
#include "mask/tokens/nodes.h"

enum {
    BEFORE = 1,
    AFTER
};

struct token_choice {
    struct ld_recogniser recogniser;
    const struct ld_index *index;
    ld_ids text; /* both ascend, and hold what is listed */
    ld_ids others;
    bool is_complement;
    bool any_special;
};

static struct ld_token_list find_in(const struct ld_trie *trie, struct ld_bytes piece) {
    uint32_t node = LD_TRIE_ROOT;
    for (size_t i = 0; i < piece.size && (i == 0 || node != LD_TRIE_ROOT); i++) {
        node = ld_trie_child(trie, node, piece.data[i]);
    }
    return (struct ld_token_list){ld_trie_ids(trie, node),
                                  node == LD_TRIE_ROOT ? 0 : ld_trie_id_count(trie, node)};
}

struct ld_token_list ld_tokens_with_piece(const struct ld_index *index, struct ld_bytes piece) {
    struct ld_token_list specials = find_in(&index->names, piece);
    return specials.count > 0 ? specials : find_in(&index->text, piece);
}

static int compare_ids(const void *left, const void *right) {
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

static ld_state step(struct ld_recogniser *recogniser, ld_state state, uint8_t byte) {
    (void)recogniser;
    (void)state;
    (void)byte;
    return LD_DEAD;
}

static void next_bytes(struct ld_recogniser *recogniser, ld_state state,
                       struct ld_byte_set *bytes) {
    (void)recogniser;
    (void)state;
    (void)bytes;
}

static bool is_match(struct ld_recogniser *recogniser, ld_state state) {
    (void)recogniser;
    return state == AFTER;
}

static ld_state step_whole(struct ld_recogniser *recogniser, ld_state state, uint32_t token) {
    const struct token_choice *choice = (struct token_choice *)recogniser;
    enum ld_token_role role = choice->index->roles[token];
    const ld_ids *listed = role == LD_ROLE_TEXT ? &choice->text : &choice->others;
    bool is_listed = listed->count > 0 && bsearch(&token, listed->items, listed->count,
                                                  sizeof token, compare_ids) != NULL;
    bool is_usual = role == LD_ROLE_TEXT || (role == LD_ROLE_SPECIAL && choice->any_special);
    bool is_taken = choice->is_complement ? is_usual && !is_listed : is_listed;
    return state == BEFORE && is_taken ? AFTER : LD_DEAD;
}

static struct ld_token_list next_specials(struct ld_recogniser *recogniser, ld_state state,
                                          struct ld_token_list all) {
    const struct token_choice *choice = (struct token_choice *)recogniser;
    if (state == AFTER || (choice->is_complement && !choice->any_special)) {
        return (struct ld_token_list){0};
    }
    return choice->is_complement
               ? all
               : (struct ld_token_list){choice->others.items, choice->others.count};
}

static bool add_whole_tokens(struct ld_recogniser *recogniser, ld_state state,
                             struct ld_mask_builder *builder) {
    const struct token_choice *choice = (struct token_choice *)recogniser;
    bool has_any = state == BEFORE && (choice->is_complement || choice->text.count > 0);
    if (!has_any || builder == NULL || !ld_meter_work(recogniser->meter, choice->text.count / 8)) {
        return has_any;
    }
    if (choice->is_complement) {
        struct ld_mask_mark mark = ld_mask_mark(builder);
        ld_mask_add_set(builder, ld_token_set_of_text(choice->index));
        ld_mask_take_back(builder, mark, &choice->text);
    } else {
        ld_meter_allocated(
            recogniser->meter,
            LD_ARRAY_APPEND(&builder->recipe.added, choice->text.items, choice->text.count));
    }
    return true;
}

/* Naming a listed token spares a search the whole vocabulary, where any other may come too. */
static struct ld_estimate estimate(struct ld_recogniser *recogniser, ld_state state,
                                   struct ld_memo *memo) {
    (void)memo;
    const struct token_choice *choice = (struct token_choice *)recogniser;
    const ld_ids *listed = choice->text.count > 0 ? &choice->text : &choice->others;
    bool is_known = state == BEFORE && !choice->is_complement && listed->count > 0;
    return (struct ld_estimate){state == BEFORE,
                                is_known ? LD_TOKEN_MOVE(listed->items[0]) : LD_NO_MOVE};
}

static void destroy(struct ld_recogniser *recogniser) {
    free(((struct token_choice *)recogniser)->text.items);
    free(((struct token_choice *)recogniser)->others.items);
    free(recogniser);
}

static void list(struct token_choice *choice, struct ld_token_list tokens) {
    struct ld_meter *meter = choice->recogniser.meter;
    for (size_t i = 0; i < tokens.count && ld_meter_memory(meter, 2 * sizeof *tokens.ids); i++) {
        uint32_t token = tokens.ids[i];
        if (token >= choice->index->size) {
            ld_error_set(&meter->error, LD_INVALID_ARGUMENT,
                         "token %u is outside the vocabulary of %u", token, choice->index->size);
        } else if (choice->index->roles[token] != LD_ROLE_NONE) {
            ld_ids *ids =
                choice->index->roles[token] == LD_ROLE_TEXT ? &choice->text : &choice->others;
            ld_meter_allocated(meter, LD_ARRAY_PUSH(ids, token));
        }
    }
}

static void sort(ld_ids *ids) {
    if (ids->count > 1) {
        qsort(ids->items, ids->count, sizeof *ids->items, compare_ids);
    }
}

static bool takes_any(struct token_choice *choice) {
    bool found = !choice->is_complement && choice->text.count + choice->others.count > 0;
    for (uint32_t token = 0; choice->is_complement && !found && token < choice->index->size;
         token++) {
        found = step_whole(&choice->recogniser, BEFORE, token) != LD_DEAD;
    }
    return found;
}

static void fill(struct token_choice *choice, const struct ld_node *node) {
    struct ld_meter *meter = choice->recogniser.meter;
    list(choice, (struct ld_token_list){node->ids, node->id_count});
    for (size_t i = 0; i < node->string_count; i++) {
        struct ld_token_list tokens = ld_tokens_with_piece(choice->index, node->strings[i]);
        if (tokens.count == 0) {
            (void)LD_METER_FAIL(meter, LD_INVALID_ARGUMENT, "no token has the piece %s",
                                ld_quote(node->strings[i]).text);
        }
        list(choice, tokens);
    }
    sort(&choice->text);
    sort(&choice->others);
    if (!takes_any(choice)) {
        (void)LD_METER_FAIL(meter, LD_INVALID_ARGUMENT, "the set has no token that can be written");
    }
}

struct ld_recogniser *ld_token_choice_new(struct ld_composer *composer,
                                          const struct ld_node *node) {
    static const struct ld_guide guide = {.estimate = estimate};
    static const struct ld_recogniser_type type = {
        .step = step,
        .is_match = is_match,
        .next_bytes = next_bytes,
        .step_special = step_whole,
        .next_specials = next_specials,
        .add_whole_tokens = add_whole_tokens,
        .guide = &guide,
        .free = destroy,
    };
    struct ld_meter *meter = composer->meter;
    if (composer->index == NULL && node->is_complement) {
        return ld_regex_recogniser_new(ld_bytes_of("[\\s\\S]+"), meter);
    }
    if (composer->index == NULL && node->string_count > 0) {
        return ld_choice_new(node->strings, node->string_count, meter);
    }
    struct token_choice *choice = malloc(sizeof *choice);
    if (choice == NULL) {
        ld_meter_allocated(meter, false);
        return NULL;
    }
    *choice = (struct token_choice){{&type, meter, BEFORE},
                                    composer->index,
                                    .is_complement = node->is_complement,
                                    .any_special = node->any_special};
    if (composer->index != NULL) {
        fill(choice, node);
    }
    if (!ld_meter_memory(meter, sizeof *choice)) {
        destroy(&choice->recogniser);
        return NULL;
    }
    return &choice->recogniser;
}
