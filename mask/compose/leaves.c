/* A language must compile before the sequence opens, or it could not be refused then. But of a
 * hundred tools a request seldom changes more than one, and calls fewer. So the cache remembers
 * that a language has compiled, and one that it knows is compiled only when the text gets there. */
#include "mask/compose/free_text.h"
#include "mask/compose/network.h"
#include "mask/compose/token_choice.h"
#include "mask/language.h"

enum {
    /* A language that takes more work than this is never compiled during a step. */
    MOST_DEFERRED_WORK = 100 * 1000,
    /* In a constraint of more bytes than this, or than an eighth of its limit, a language is
     * dropped once it has been checked. */
    MOST_KEPT_MEMORY = 8 << 20,
};

struct verdict {
    struct ld_entry entry;
    uint64_t work;
    struct ld_byte_set last_bytes;
    bool is_nullable;
};

struct ld_recogniser *ld_leaf_recogniser(struct ld_network *network, struct ld_leaf *leaf) {
    struct ld_meter *meter = network->recogniser.meter;
    if (leaf->recogniser == NULL && ld_meter_ok(meter)) {
        leaf->recogniser =
            ld_network_own(network, ld_language_compile(&leaf->language, network->index, meter));
    }
    return leaf->recogniser;
}

bool ld_leaf_is_light(const struct ld_leaf *leaf) {
    return leaf->work <= MOST_DEFERRED_WORK;
}

static struct ld_key verdict_key(const struct ld_index *index, const struct ld_leaf *leaf) {
    return ld_key_of((struct ld_key[]){index->entry.key, leaf->key}, 2 * sizeof leaf->key);
}

/* The work is charged all the same, so that no limit depends on what the cache holds. */
static bool recall(struct ld_composer *composer, struct ld_leaf *leaf) {
    const struct ld_index *index = composer->index;
    struct verdict *verdict =
        index == NULL ? NULL : ld_cache_find(index->entry.cache, verdict_key(index, leaf));
    if (verdict == NULL) {
        return false;
    }
    leaf->last_bytes = verdict->last_bytes;
    leaf->is_nullable = verdict->is_nullable;
    leaf->work = verdict->work;
    ld_meter_work(composer->meter, leaf->work);
    ld_entry_release(&verdict->entry);
    return true;
}

static void remember(const struct ld_index *index, const struct ld_leaf *leaf) {
    struct verdict *verdict = index == NULL ? NULL : malloc(sizeof *verdict);
    if (verdict == NULL) {
        return;
    }
    struct ld_entry entry = {verdict_key(index, leaf), 2 * sizeof *verdict, .destroy = free};
    *verdict = (struct verdict){entry, leaf->work, leaf->last_bytes, leaf->is_nullable};
    verdict = ld_cache_add(index->entry.cache, &verdict->entry);
    if (verdict != NULL) {
        ld_entry_release(&verdict->entry);
    }
}

static void check_language(struct ld_composer *composer, struct ld_leaf *leaf) {
    struct ld_meter *meter = composer->meter;
    uint64_t work_before = meter->work;
    size_t memory_before = meter->memory;
    struct ld_recogniser *recogniser = ld_language_compile(&leaf->language, composer->index, meter);
    if (recogniser == NULL) {
        return;
    }
    leaf->is_nullable = recogniser->type->is_match(recogniser, recogniser->start);
    leaf->last_bytes = ld_language_last_bytes(&leaf->language, recogniser);
    leaf->work = meter->work - work_before;
    bool is_light = ld_meter_ok(meter) && ld_leaf_is_light(leaf);
    if (is_light) {
        remember(composer->index, leaf);
    }
    if (is_light && (meter->memory > MOST_KEPT_MEMORY || meter->memory > meter->memory_limit / 8)) {
        ld_recogniser_free(recogniser);
        meter->memory = memory_before;
    } else {
        leaf->recogniser = ld_network_own(composer->network, recogniser);
    }
}

static void make(struct ld_composer *composer, const struct ld_node *node, struct ld_leaf *leaf) {
    if (node->kind == LD_NODE_LANGUAGE) {
        leaf->language = node->language;
        leaf->language.strings = ld_composer_copy(
            composer, node->language.strings, node->language.string_count, sizeof(struct ld_bytes));
        if (ld_meter_ok(composer->meter) && !recall(composer, leaf)) {
            check_language(composer, leaf);
        }
        return;
    }
    leaf->is_nullable = node->kind == LD_NODE_TEXT;
    memset(&leaf->last_bytes, 0xFF, sizeof leaf->last_bytes);
    leaf->recogniser = ld_network_own(
        composer->network, node->kind == LD_NODE_TEXT ? ld_free_text_new(composer, node, NULL, 0)
                                                      : ld_token_choice_new(composer, node));
}

static struct ld_leaf *find(const struct ld_network *network, struct ld_key key) {
    struct ld_probe probe = ld_table_probe(&network->leaves, key.words[0]);
    while (ld_table_next(&network->leaves, &probe)) {
        struct ld_leaf *known = ld_probe_pointer(&probe);
        if (ld_key_equal(known->key, key)) {
            return known;
        }
    }
    return NULL;
}

/* Makes the leaf from the node, or else copies one that has been checked. */
static struct ld_leaf *add(struct ld_composer *composer, const struct ld_leaf *pattern,
                           const struct ld_node *node) {
    struct ld_meter *meter = composer->meter;
    struct ld_compile_cost before = {meter->work, meter->memory};
    struct ld_leaf *leaf = ld_composer_copy(composer, pattern, 1, sizeof *leaf);
    if (leaf == NULL) {
        return NULL;
    }
    if (node != NULL) {
        make(composer, node, leaf);
    } else {
        ld_meter_work(meter, leaf->work);
    }
    ld_meter_allocated(
        meter, ld_table_insert(&composer->network->leaves, leaf->key.words[0], (uintptr_t)leaf));
    composer->of_languages.work += meter->work - before.work;
    composer->of_languages.memory += meter->memory - before.memory;
    return leaf;
}

struct ld_leaf *ld_leaf_get(struct ld_composer *composer, const struct ld_node *node) {
    struct ld_key key = ld_node_content_key(node);
    struct ld_leaf *known = find(composer->network, key);
    return known != NULL ? known : add(composer, &(struct ld_leaf){.key = key}, node);
}

struct ld_leaf *ld_leaf_adopt(struct ld_composer *composer, const struct ld_leaf *leaf) {
    struct ld_leaf *known = find(composer->network, leaf->key);
    return known != NULL ? known : add(composer, leaf, NULL);
}
