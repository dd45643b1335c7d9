/* Starts and finishes a mask, and adds to it by walking. */
#include "base/bitset.h"
#include "mask/tokens/assembly.h"
#include "mask/tokens/walk.h"

/* Room for the tokens of a typical walk, to save growing the list step by step. */
enum {
    USUAL_WALK = 224
};

struct ld_key ld_mask_cache_key(const struct ld_mask_builder *builder, enum ld_key_use use,
                                struct ld_key key) {
    struct ld_key vocabulary = builder->index->entry.key;
    uint64_t salt = builder->meter->is_cold ? builder->meter->serial : 0;
    uint64_t words[] = {
        vocabulary.words[0], vocabulary.words[1], key.words[0], key.words[1], use, salt};
    return ld_key_of(words, sizeof words);
}

/* Whether the job has yet to be charged for the entry. */
static bool mark_charged(struct ld_entry *entry, const struct ld_meter *meter) {
    return atomic_exchange_explicit(&entry->charged_job, meter->serial, memory_order_relaxed) !=
           meter->serial;
}

void *ld_mask_recall(struct ld_mask_builder *builder, struct ld_key key) {
    struct ld_entry *entry = ld_cache_find(builder->index->entry.cache, key);
    if (entry != NULL && mark_charged(entry, builder->meter)) {
        builder->meter->saved_work += atomic_load_explicit(&entry->work, memory_order_relaxed);
        ld_meter_work(builder->meter, 0);
    }
    return entry;
}

void *ld_mask_note_work(struct ld_mask_builder *builder, void *entry, uint64_t work_before) {
    if (entry != NULL) {
        uint64_t work = ld_meter_cold_work(builder->meter) - work_before;
        atomic_store_explicit(&((struct ld_entry *)entry)->work, work, memory_order_relaxed);
        mark_charged(entry, builder->meter);
    }
    return entry;
}

void ld_mask_add_set(struct ld_mask_builder *builder, struct ld_token_set *set) {
    if (set == NULL) {
        ld_meter_allocated(builder->meter, false);
    } else if (set->count == 0 ||
               !ld_meter_allocated(builder->meter, LD_ARRAY_PUSH(&builder->recipe.sets, set))) {
        ld_entry_release(&set->entry);
    } else {
        ld_meter_work(builder->meter, 1 + set->entry.size / 256);
    }
}

bool ld_mask_hold(struct ld_mask_builder *builder, struct ld_entry *entry) {
    bool held = entry != NULL && LD_ARRAY_PUSH(&builder->held, entry);
    if (!held && entry != NULL) {
        ld_entry_release(entry);
    }
    return ld_meter_allocated(builder->meter, held);
}

void ld_mask_add_held(struct ld_mask_builder *builder, struct ld_token_set *set) {
    if (set != NULL) {
        ld_entry_retain(&set->entry);
        ld_mask_add_set(builder, set);
    }
}

uint32_t *ld_mask_new_bits(struct ld_mask_builder *builder) {
    uint32_t *bits = calloc(ld_bitset_words(builder->index->size), sizeof *bits);
    ld_meter_allocated(builder->meter, bits != NULL);
    return bits;
}

void ld_mask_add_bits(struct ld_mask_builder *builder, const uint32_t *bits) {
    const struct ld_index *index = builder->index;
    if (!ld_meter_ok(builder->meter)) {
        return;
    }
    struct ld_key key = ld_key_of(bits, ld_bitset_words(index->size) * sizeof *bits);
    key = ld_mask_cache_key(builder, LD_KEY_BITS, key);
    struct ld_token_set *set = ld_cache_find(index->entry.cache, key);
    ld_mask_add_set(builder,
                    set != NULL ? set : ld_token_set_from_bits(index, key, bits, UINT32_MAX));
}

static struct ld_mask_builder start(const struct ld_index *index, struct ld_meter *meter) {
    struct ld_mask_builder builder = {.index = index, .meter = meter};
    ld_meter_allocated(meter, LD_ARRAY_RESERVE(&builder.recipe.added, USUAL_WALK));
    return builder;
}

static void discard(struct ld_mask_builder *builder) {
    for (size_t i = 0; i < builder->recipe.sets.count; i++) {
        ld_entry_release(&builder->recipe.sets.items[i]->entry);
    }
    for (size_t i = 0; i < builder->held.count; i++) {
        ld_entry_release(builder->held.items[i]);
    }
    free(builder->recipe.sets.items);
    free(builder->recipe.added.items);
    free(builder->recipe.removed.items);
    free(builder->held.items);
}

static struct ld_token_set *find_or_make(const struct ld_index *index,
                                         struct ld_set_recipe *recipe) {
    if (recipe->sets.count == 1 && recipe->added.count == 0 && recipe->removed.count == 0) {
        return recipe->sets.items[--recipe->sets.count];
    }
    struct ld_key key = ld_set_recipe_key(index, recipe);
    struct ld_token_set *set = ld_cache_find(index->entry.cache, key);
    return set != NULL ? set : ld_token_set_from_recipe(index, key, recipe);
}

static void add_specials(struct ld_recogniser *recogniser, ld_state state,
                         struct ld_mask_builder *builder) {
    struct ld_token_list tokens =
        ld_recogniser_next_specials(recogniser, state, ld_index_specials(builder->index));
    for (size_t i = 0; i < tokens.count && ld_meter_work(builder->meter, 1); i++) {
        uint32_t token = tokens.ids[i];
        if (recogniser->type->step_special(recogniser, state, token) != LD_DEAD) {
            ld_meter_allocated(builder->meter, LD_ARRAY_PUSH(&builder->recipe.added, token));
        }
    }
}

static struct ld_token_set *finish(struct ld_mask_builder *builder) {
    struct ld_token_set *set = NULL;
    if (ld_meter_ok(builder->meter)) {
        set = find_or_make(builder->index, &builder->recipe);
        ld_meter_allocated(builder->meter, set != NULL);
    }
    discard(builder);
    return set;
}

struct ld_token_set *
ld_mask_build_with(const struct ld_index *index, struct ld_meter *meter,
                   void (*fill)(void *context, struct ld_mask_builder *builder), void *context) {
    struct ld_mask_builder builder = start(index, meter);
    fill(context, &builder);
    return finish(&builder);
}

struct ld_token_set *ld_mask_build(const struct ld_index *index, struct ld_recogniser *recogniser,
                                   ld_state state) {
    struct ld_mask_builder builder = start(index, recogniser->meter);
    ld_mask_add_state(recogniser, state, &builder);
    add_specials(recogniser, state, &builder);
    if (recogniser->type->add_whole_tokens != NULL) {
        recogniser->type->add_whole_tokens(recogniser, state, &builder);
    }
    return finish(&builder);
}

/* After a failure, the masks that need the rest make it. */
void ld_mask_prepare(const struct ld_index *index, void (*ask)(struct ld_mask_builder *builder)) {
    struct ld_meter meter = {.job = "preparing masks", .work_limit = UINT64_MAX};
    struct ld_mask_builder builder = {.index = index, .meter = &meter};
    ask(&builder);
    discard(&builder);
}

static struct ld_token_set *finish_part(struct ld_mask_builder *part, struct ld_key key) {
    struct ld_token_set *set =
        ld_meter_ok(part->meter) ? ld_token_set_from_recipe(part->index, key, &part->recipe) : NULL;
    discard(part);
    return set;
}

const struct ld_token_set *ld_mask_add_shared(struct ld_mask_builder *builder, struct ld_key key,
                                              struct ld_recogniser *recogniser, ld_state state,
                                              ld_mask_filler *fill) {
    if (state == LD_DEAD || !ld_meter_ok(builder->meter)) {
        return NULL;
    }
    key = ld_mask_cache_key(builder, LD_KEY_FILLED, key);
    struct ld_token_set *set = ld_mask_recall(builder, key);
    if (set == NULL) {
        uint64_t work = ld_meter_cold_work(builder->meter);
        struct ld_mask_builder part = start(builder->index, builder->meter);
        fill(recogniser, state, &part);
        set = ld_mask_note_work(builder, finish_part(&part, key), work);
    }
    size_t before = builder->recipe.sets.count;
    ld_mask_add_set(builder, set);
    return builder->recipe.sets.count > before ? set : NULL;
}

void ld_mask_add_state(struct ld_recogniser *recogniser, ld_state state,
                       struct ld_mask_builder *builder) {
    if (recogniser->type->add_tokens == NULL) {
        ld_mask_walk_all(recogniser, state, builder);
    } else if (state != LD_DEAD && ld_meter_ok(builder->meter)) {
        recogniser->type->add_tokens(recogniser, state, builder);
    }
}

void ld_mask_walk_all(struct ld_recogniser *recogniser, ld_state state,
                      struct ld_mask_builder *builder) {
    ld_mask_walk(builder, ld_mask_all(builder), recogniser, state);
}

void ld_mask_walk(struct ld_mask_builder *builder, const struct ld_trie *trie,
                  struct ld_recogniser *recogniser, ld_state state) {
    struct ld_walk walk = {trie, recogniser, builder->meter, .reached = &builder->recipe.added};
    ld_walk_below(&walk, LD_TRIE_ROOT, state);
}

static struct ld_token_set *make_all_but(struct ld_mask_builder *builder, struct ld_key key,
                                         const struct ld_trie *trie) {
    struct ld_mask_builder part = start(builder->index, builder->meter);
    ld_mask_add_set(&part, ld_token_set_of_text(builder->index));
    if (trie != NULL) {
        struct ld_walk walk = {trie, .meter = builder->meter};
        ld_walk_subtree(&walk, LD_TRIE_ROOT, &part.recipe.removed);
    }
    return finish_part(&part, key);
}

void ld_mask_add_all_but(struct ld_mask_builder *builder, struct ld_key key,
                         const struct ld_trie *trie) {
    key = ld_mask_cache_key(builder, LD_KEY_ALL_BUT, key);
    struct ld_token_set *set = ld_cache_find(builder->index->entry.cache, key);
    ld_mask_add_set(builder, set != NULL ? set : make_all_but(builder, key, trie));
}

static void remove_subtree(const struct ld_walk *walk, uint32_t node) {
    ld_walk_subtree(walk, node, walk->context);
}

void ld_mask_remove_matched(struct ld_mask_builder *builder, struct ld_recogniser *recogniser,
                            ld_state state) {
    struct ld_walk walk = {ld_mask_all(builder), recogniser, builder->meter,
                           .on_match = remove_subtree, .context = &builder->recipe.removed};
    ld_walk_below(&walk, LD_TRIE_ROOT, state);
}

const struct ld_trie *ld_mask_all(const struct ld_mask_builder *builder) {
    return &builder->index->text;
}

uint32_t ld_mask_longest_piece(const struct ld_mask_builder *builder) {
    return builder->index->longest_piece;
}
