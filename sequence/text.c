#include "sequence/text.h"

#include "base/utf8.h"
#include "sequence/limits.h"

/* Moves `from` up to `to`, but not into a character that later bytes could complete. */
static uint32_t release(const uint8_t *bytes, uint32_t from, uint32_t to) {
    while (from < to) {
        struct ld_utf8 next = ld_utf8_decode(bytes + from, to - from);
        if (next.status == LD_UTF8_PARTIAL) {
            break;
        }
        from += next.size;
    }
    return from;
}

static bool is_in_thought(const struct ld_reading *reading, uint32_t byte) {
    return reading != NULL && byte >= reading->thought_start && byte < reading->thought_end;
}

bool ld_text_stops_at(struct ld_text_step step) {
    if (step.stop_strings == NULL || !step.may_stop || is_in_thought(step.reading, 0)) {
        return false;
    }
    uint32_t state = LD_SEARCH_START;
    for (size_t i = 0; i < step.piece.size; i++) {
        state = ld_search_step(step.stop_strings, state, step.piece.data[i]);
    }
    return step.piece.size > 0 && ld_search_found(step.stop_strings, state).size == step.piece.size;
}

bool ld_text_extend(ld_buffer *text, struct ld_text_mark *mark, struct ld_text_step step,
                    bool *stopped, struct ld_error *error) {
    if (step.piece.size > LD_MAX_TEXT_SIZE - mark->size) {
        return LD_FAIL(error, LD_LIMIT_EXCEEDED, "the text has reached the limit of %u bytes",
                       LD_MAX_TEXT_SIZE);
    }
    text->count = mark->size;
    if (!LD_ARRAY_APPEND(text, step.piece.data, step.piece.size)) {
        return ld_out_of_memory(error);
    }
    uint32_t start = mark->size;
    uint32_t held = 0;
    mark->size = (uint32_t)text->count;
    *stopped = false;
    if (step.stop_strings != NULL) {
        for (uint32_t i = start; i < mark->size; i++) {
            mark->search_state =
                is_in_thought(step.reading, i - start)
                    ? LD_SEARCH_START
                    : ld_search_step(step.stop_strings, mark->search_state, text->items[i]);
            uint32_t found = ld_search_found(step.stop_strings, mark->search_state).size;
            if (found > 0 && step.may_stop) {
                mark->shown = i + 1 - found;
                *stopped = true;
                return true;
            }
        }
        held = ld_search_depth(step.stop_strings, mark->search_state);
    }
    if (step.reading != NULL && step.reading->held > held) {
        held = step.reading->held < mark->size ? step.reading->held : mark->size;
    }
    mark->shown = release(text->items, mark->shown, mark->size - held);
    return true;
}

bool ld_text_show(const ld_buffer *text, struct ld_text_mark from, struct ld_text_mark to,
                  ld_buffer *out) {
    static const uint8_t replacement[] = {0xEF, 0xBF, 0xBD};
    for (uint32_t offset = from.shown; offset < to.shown;) {
        const uint8_t *bytes = text->items + offset;
        struct ld_utf8 next = ld_utf8_decode(bytes, to.shown - offset);
        bool whole = next.status == LD_UTF8_WHOLE;
        if (!LD_ARRAY_APPEND(out, whole ? bytes : replacement,
                             whole ? next.size : sizeof replacement)) {
            return false;
        }
        offset += next.size;
    }
    return true;
}

uint32_t ld_text_count(const ld_buffer *text, struct ld_text_mark from, struct ld_text_mark to) {
    uint32_t count = 0;
    for (uint32_t offset = from.shown; offset < to.shown; count++) {
        offset += ld_utf8_decode(text->items + offset, to.shown - offset).size;
    }
    return count;
}
