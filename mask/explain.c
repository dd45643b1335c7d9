/* Reads the text a character at a time, so that what it reports is in whole characters. */
#include "mask/explain.h"

#include <stdio.h>

#include "base/array.h"
#include "base/bitset.h"
#include "mask/compose/compose.h"

enum {
    MOST_LISTED = 14,
    MOST_FORCED = 40,  /* bytes shown of the text that must follow a choice */
    FEW_CHOICES = 6,   /* up to this many are each shown with that text */
    SHORTEST_RANGE = 4 /* fewer neighbours are listed one by one */
};

/* What can come next, as runs of characters. */
struct choices {
    struct byte_run {
        uint32_t first;
        uint32_t last;
    } runs[MOST_LISTED];
    size_t run_count;
    bool has_more;
    uint32_t count;
};

static void add_character(struct choices *choices, uint32_t character) {
    struct byte_run *latest =
        choices->run_count == 0 ? NULL : &choices->runs[choices->run_count - 1];
    bool skips_surrogates = latest != NULL && latest->last == 0xD7FF && character == 0xE000;
    choices->count++;
    if (latest != NULL && (latest->last + 1 == character || skips_surrogates)) {
        latest->last = character;
    } else if (choices->run_count < MOST_LISTED) {
        choices->runs[choices->run_count++] = (struct byte_run){character, character};
    } else {
        choices->has_more = true;
    }
}

/* Adds, in order, the characters that start with the `size` bytes that led to the state. */
static void find_characters(struct ld_recogniser *recogniser, ld_state state, uint8_t bytes[4],
                            size_t size, struct choices *choices) {
    struct ld_byte_set candidates = ld_recogniser_next_bytes(recogniser, state);
    uint32_t end = size == 0 ? 0x100 : 0xC0;
    for (uint32_t byte = size == 0 ? 0 : 0x80; byte < end && !choices->has_more; byte++) {
        bytes[size] = (uint8_t)byte;
        struct ld_utf8 decoded = ld_utf8_decode(bytes, size + 1);
        if (!ld_bitset_has(candidates.bits, byte) || decoded.status == LD_UTF8_INVALID) {
            continue;
        }
        ld_state next = ld_recogniser_read(recogniser, state, (struct ld_bytes){bytes + size, 1});
        if (!ld_meter_ok(recogniser->meter)) {
            choices->has_more = true;
        } else if (next != LD_DEAD && decoded.status == LD_UTF8_WHOLE) {
            add_character(choices, decoded.character);
        } else if (next != LD_DEAD && size < 3) {
            find_characters(recogniser, next, bytes, size + 1, choices);
        }
    }
}

struct byte_listing {
    char *text; /* LD_MESSAGE_SIZE bytes */
    size_t size;
    size_t last_comma;
    bool is_full;
};

static void add_item(struct byte_listing *listing, const char *item, size_t room_to_keep) {
    if (listing->size + strlen(item) + room_to_keep >= LD_MESSAGE_SIZE) {
        listing->is_full = true;
        return;
    }
    listing->last_comma = listing->size;
    listing->size +=
        (size_t)snprintf(listing->text + listing->size, LD_MESSAGE_SIZE - listing->size, "%s%s",
                         listing->size > 0 ? ", " : "", item);
}

/* Turns the last ", " into " or ". */
static void close_listing(struct byte_listing *listing) {
    if (listing->last_comma > 0) {
        char *comma = listing->text + listing->last_comma;
        memmove(comma + 3, comma + 1, strlen(comma));
        memcpy(comma, " or ", sizeof " or " - 1);
    }
}

static struct ld_quoted name_of(uint32_t character) {
    struct ld_quoted name;
    uint8_t bytes[4];
    if (character < 0x7F) {
        return ld_quote((struct ld_bytes){bytes, ld_utf8_encode(character, bytes)});
    }
    snprintf(name.text, sizeof name.text, "U+%04X", character);
    return name;
}

static struct ld_quoted with_forced_text(struct ld_recogniser *recogniser, ld_state state,
                                         uint32_t character) {
    uint8_t text[4 + MOST_FORCED];
    size_t size = ld_utf8_encode(character, text);
    state = ld_recogniser_read(recogniser, state, (struct ld_bytes){text, size});
    size += ld_recogniser_forced_text(recogniser, state, (struct ld_token_list){0}, text + size,
                                      MOST_FORCED);
    return ld_quote((struct ld_bytes){text, ld_utf8_valid_prefix((struct ld_bytes){text, size})});
}

static void describe_next(struct ld_recogniser *recogniser, ld_state state,
                          struct byte_listing *listing) {
    enum {
        CLOSING_ROOM = sizeof ", other characters or the end of the text" + 4
    };
    bool may_end = recogniser->type->is_match(recogniser, state);
    struct choices choices = {0};
    find_characters(recogniser, state, (uint8_t[4]){0}, 0, &choices);
    for (size_t i = 0; i < choices.run_count; i++) {
        struct byte_run run = choices.runs[i];
        if (run.last - run.first + 1 >= SHORTEST_RANGE) {
            char range[2 * sizeof(struct ld_quoted) + 8];
            snprintf(range, sizeof range, "%s to %s", name_of(run.first).text,
                     name_of(run.last).text);
            add_item(listing, range, CLOSING_ROOM);
            continue;
        }
        for (uint32_t character = run.first; character <= run.last; character++) {
            struct ld_quoted name = choices.count <= FEW_CHOICES || character < 0x7F
                                        ? with_forced_text(recogniser, state, character)
                                        : name_of(character);
            add_item(listing, name.text, CLOSING_ROOM);
        }
    }
    if (choices.has_more || listing->is_full) {
        add_item(listing, "other characters", 0);
    }
    if (may_end) {
        add_item(listing, "the end of the text", 0);
    }
    close_listing(listing);
}

static size_t character_size(struct ld_bytes text, size_t offset) {
    return ld_utf8_decode(text.data + offset, text.size - offset).size;
}

/* Each character has the work of a step. Returns the state before the one that stops it. */
static ld_state follow(struct ld_recogniser *recogniser, struct ld_bytes text, size_t *offset) {
    ld_state state = recogniser->start;
    for (*offset = 0; *offset < text.size;) {
        struct ld_bytes character = {text.data + *offset, character_size(text, *offset)};
        recogniser->meter->work = 0;
        ld_state next = ld_recogniser_read(recogniser, state, character);
        if (next == LD_DEAD || !ld_meter_ok(recogniser->meter)) {
            break;
        }
        state = next;
        *offset += character.size;
    }
    return state;
}

static void judge(struct ld_recogniser *recogniser, struct ld_bytes text,
                  struct ld_explanation *explanation) {
    size_t offset;
    ld_state state = follow(recogniser, text, &offset);
    struct ld_meter *meter = recogniser->meter;
    *explanation = (struct ld_explanation){.verdict = LD_MATCH};
    if (!ld_meter_ok(meter) ||
        (offset == text.size && recogniser->type->is_match(recogniser, state))) {
        return;
    }
    explanation->verdict = offset == text.size ? LD_INCOMPLETE : LD_MISMATCH;
    explanation->offset = offset;
    explanation->place = ld_utf8_place(text, offset);
    if (offset < text.size) {
        explanation->found =
            ld_quote((struct ld_bytes){text.data + offset, character_size(text, offset)});
    }
    if (ld_meter_ok(meter)) {
        describe_next(recogniser, state, &(struct byte_listing){.text = explanation->expected});
        /* The verdict stands, and a list that a limit cut short says that there is more. */
        meter->error.code = LD_OK;
    }
}

bool ld_explain(const struct ld_constraint_source *source, const struct ld_bytes *text,
                const struct ld_constraint_limits *limits, struct ld_explanation *explanation,
                struct ld_error *error) {
    if (!ld_constraint_check_size(source, limits, error)) {
        return false;
    }
    struct ld_meter meter = {
        .job = "compiling the constraint",
        .work_limit = limits->compile_work,
        .memory_limit = limits->constraint_memory,
    };
    struct ld_recogniser *recogniser = ld_source_compile(source, NULL, &meter);
    if (recogniser != NULL && text != NULL) {
        meter.job = "following the text";
        meter.work = 0;
        meter.work_limit = limits->step_work;
        judge(recogniser, *text, explanation);
    }
    ld_recogniser_free(recogniser);
    *error = meter.error;
    return ld_meter_ok(&meter);
}
