/* A marker is text in which the piece of a special token stands for that token.
 *
 * Each such token is written as a code that no UTF-8 holds or overlaps, so the tries and searches
 * that serve text serve markers too. They must never be handed LD_CODE_LEAD as a byte of text. */
#pragma once

#include "mask/compose/composer.h"

#define LD_CODE_LEAD 0xFF
#define LD_CODE_SIZE 5

/* Of the markers that free text looks for: triggers, excludes and a thought's end. */
#define LD_MAX_SOUGHT_COUNT 4096
#define LD_MAX_SOUGHT_SIZE 4096

struct ld_token_code {
    uint8_t bytes[LD_CODE_SIZE];
};

struct ld_token_code ld_token_code(uint32_t token);
uint32_t ld_code_token(const uint8_t *code);

/* The bytes that it adds to the output's text. */
size_t ld_marker_text_size(struct ld_bytes marker);

/* Writes the codes in. Fails the meter if the text is not UTF-8. */
bool ld_marker_read(struct ld_composer *composer, struct ld_bytes text, struct ld_bytes *marker);
/* Whether a stretch of a marker's text overlaps the piece of a special token. */
bool ld_marker_overlaps_special(struct ld_composer *composer, struct ld_bytes text,
                                struct ld_bytes stretch);
/* Tells the network of the special tokens of a marker that has been read already. */
void ld_marker_note_specials(struct ld_composer *composer, struct ld_bytes marker);
/* Fails the meter unless free text can look for it. */
bool ld_marker_check_sought(struct ld_bytes text, struct ld_meter *meter);
/* Checks and reads a list to look for. `what` names one of them in a message. Returns NULL once the
 * meter has failed. */
struct ld_bytes *ld_markers_read(struct ld_composer *composer, const char *what,
                                 const struct ld_bytes *texts, size_t count);

/* Recognisers of markers, which take a special token where they hold its code. */

struct ld_literal {
    struct ld_recogniser recogniser;
    struct ld_bytes marker;
};

/* It borrows the marker, and needs no freeing. */
struct ld_literal ld_literal_of(struct ld_bytes marker, struct ld_meter *meter);

/* Any one of several, of under 1,024 bytes each, which it borrows. Returns NULL with the cause in
 * the meter's error. */
struct ld_recogniser *ld_marker_trie_new(const struct ld_spelling *markers, size_t count,
                                         struct ld_meter *meter);
/* The ids of the markers that have just been read whole. */
struct ld_token_list ld_marker_trie_matched(const struct ld_recogniser *trie, ld_state state);
/* The bytes of text that have been read. */
uint32_t ld_marker_trie_progress(const struct ld_recogniser *trie, ld_state state);
