/* A trigger, a begin or an end: text in which the piece of a special token stands for that token.
 *
 * Each such token is written as a code that no UTF-8 holds or overlaps, so the tries and searches
 * that serve text serve markers too. They must never be handed LD_CODE_LEAD as a byte of text. */
#pragma once

#include "base/arena.h"
#include "mask/tokens/index.h"

#define LD_CODE_LEAD 0xFF
#define LD_CODE_SIZE 5

struct ld_token_code {
    uint8_t bytes[LD_CODE_SIZE];
};

struct ld_token_code ld_token_code(uint32_t token);

struct ld_marker_reader {
    const struct ld_index *index; /* NULL when there are no special tokens */
    struct ld_arena *arena;       /* gets the markers */
    ld_ids *named;                /* gets their special tokens, each once */
    struct ld_meter *meter;
};

/* Fails the meter if the text is too long, is not UTF-8 or holds an end token. */
bool ld_marker_read(const struct ld_marker_reader *reader, struct ld_bytes text,
                    struct ld_bytes *marker);
