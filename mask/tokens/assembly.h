/* The mask builder from the inside: for the files that implement it, and for its one caller. */
#pragma once

#include "mask/tokens/builder.h"
#include "mask/tokens/set.h"

/* Only notes down what is added. The set is made at the end, and not even then if the cache has
 * one from the same recipe, as it mostly does: most constraints end a string in the same ways. */
struct ld_mask_builder {
    const struct ld_index *index;
    struct ld_meter *meter;
    struct ld_set_recipe recipe;      /* holds a reference to each of its sets */
    LD_ARRAY(struct ld_entry *) held; /* references that keep tries alive */
};

/* The tokens, special ones too, that the recogniser accepts from the state. Returns a reference,
 * or NULL when the recogniser's meter has failed. */
struct ld_token_set *ld_mask_build(const struct ld_index *index, struct ld_recogniser *recogniser,
                                   ld_state state);
/* The same, for what `fill` adds. */
struct ld_token_set *
ld_mask_build_with(const struct ld_index *index, struct ld_meter *meter,
                   void (*fill)(void *context, struct ld_mask_builder *builder), void *context);

/* Runs `ask` on a builder that makes no mask, so that what it asks for is in the cache. */
void ld_mask_prepare(const struct ld_index *index, void (*ask)(struct ld_mask_builder *builder));

/* One key can name several things in the cache. */
enum ld_key_use {
    LD_KEY_FILLED,
    LD_KEY_ALL_BUT,
    LD_KEY_CONTAINING,
    LD_KEY_JUNCTIONS,
    LD_KEY_LISTED,
    LD_KEY_LEAVERS,
    LD_KEY_CLASS,
    LD_KEY_BITS,
    LD_KEY_WITH_ROOM,
    LD_KEY_FRINGE,
    LD_KEY_EXTENTS,
};

struct ld_key ld_mask_cache_key(const struct ld_mask_builder *builder, enum ld_key_use use,
                                struct ld_key key);

/* For what takes a recogniser's work to make. The first is ld_cache_find, and charges the meter
 * that work once in each job, so no job stays under its limit thanks to the cache. The second
 * records it, from what ld_meter_cold_work was at the start; it takes NULL, and returns `entry`. */
void *ld_mask_recall(struct ld_mask_builder *builder, struct ld_key key);
void *ld_mask_note_work(struct ld_mask_builder *builder, void *entry, uint64_t work_before);

/* Both take over a reference. NULL stands for memory that ran out. */
void ld_mask_add_set(struct ld_mask_builder *builder, struct ld_token_set *set);
bool ld_mask_hold(struct ld_mask_builder *builder, struct ld_entry *entry);

/* Adds a set that is valid until the mask is finished. It takes NULL once the meter has failed. */
void ld_mask_add_held(struct ld_mask_builder *builder, struct ld_token_set *set);

/* An empty bitset over the vocabulary, for the caller to free; or NULL, having failed the meter. */
uint32_t *ld_mask_new_bits(struct ld_mask_builder *builder);
void ld_mask_add_bits(struct ld_mask_builder *builder, const uint32_t *bits);
