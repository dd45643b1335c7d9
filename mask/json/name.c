#include "mask/json/name.h"

#include "base/utf8.h"
#include "mask/guide.h"
#include "mask/json/array.h"
#include "mask/json/object.h"

/* What a property's name has after the cursor's text. */
static struct ld_bytes rest_of(const struct ld_name_cursor *cursor, uint32_t index) {
    struct ld_bytes name = cursor->rules->properties[index]->name;
    return (struct ld_bytes){name.data + cursor->size, name.size - cursor->size};
}

static bool is_offered(const struct ld_json_machine *machine, const struct ld_name_cursor *cursor,
                       uint32_t index) {
    return ld_object_offers(machine, cursor->rules, cursor->rules->properties[index]);
}

static bool is_property(const struct ld_name_cursor *cursor) {
    return cursor->first < cursor->end && rest_of(cursor, cursor->first).size == 0;
}

static bool is_new_match(const struct ld_json_machine *machine,
                         const struct ld_name_cursor *cursor) {
    return ld_term_is_nullable(machine->pool, cursor->term) && !ld_seen_has(cursor->seen);
}

/* Every seen name under the cursor is a match, as it came from the same term. So there is a new one
 * just when the matches outnumber those and the properties that match. */
static bool has_new_match(struct ld_json_machine *machine, const struct ld_name_cursor *cursor) {
    uint64_t taken = ld_seen_count(cursor->seen);
    uint64_t most_taken = taken + cursor->end - cursor->first;
    if (cursor->term == LD_TERM_EMPTY || cursor->term == LD_TERM_ANYTHING || most_taken == 0) {
        return cursor->term != LD_TERM_EMPTY;
    }
    uint64_t matches = ld_term_count(machine->pool, cursor->term, most_taken + 1);
    for (uint32_t i = cursor->first; i < cursor->end && matches <= most_taken; i++) {
        taken += ld_term_matches(machine->pool, cursor->term, rest_of(cursor, i));
    }
    return matches > taken;
}

/* Drops what cannot be a name from a new cursor. False when nothing is left. */
static bool settle(struct ld_json_machine *machine, struct ld_name_cursor *cursor) {
    if (has_new_match(machine, cursor)) {
        return true;
    }
    cursor->term = LD_TERM_EMPTY;
    cursor->seen.node = NULL;
    ld_meter_work(ld_json_meter(machine), (cursor->end - cursor->first) / 16);
    while (cursor->first < cursor->end && !is_offered(machine, cursor, cursor->first)) {
        cursor->first++;
    }
    while (cursor->first + 1 < cursor->end && !is_offered(machine, cursor, cursor->end - 1)) {
        cursor->end--;
    }
    return cursor->first < cursor->end;
}

/* The first of the cursor's properties whose next bytes compare with `bytes` as `order` or more. */
static uint32_t seek(const struct ld_name_cursor *cursor, struct ld_bytes bytes, int order) {
    uint32_t low = cursor->first;
    for (uint32_t high = cursor->end; low < high;) {
        uint32_t middle = (low + high) / 2;
        struct ld_bytes rest = rest_of(cursor, middle);
        int found = 0;
        for (size_t i = 0; i < bytes.size && found == 0; i++) {
            found = i == rest.size ? -1 : rest.data[i] - bytes.data[i];
        }
        if (found < order) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

bool ld_name_advance(struct ld_json_machine *machine, const struct ld_name_cursor *cursor,
                     uint32_t character, struct ld_name_cursor *next) {
    *next = (struct ld_name_cursor){ld_letter_after(&cursor->text, character), cursor->rules,
                                    ld_seen_step(cursor->seen, character), .term = cursor->term};
    if (cursor->term != LD_TERM_EMPTY && cursor->term != LD_TERM_ANYTHING) {
        next->term = ld_term_step(machine->pool, cursor->term, character);
    }
    if (cursor->first < cursor->end) {
        uint8_t encoded[4];
        struct ld_bytes bytes = {encoded, ld_utf8_encode(character, encoded)};
        next->first = seek(cursor, bytes, 0);
        next->end = seek(cursor, bytes, 1);
        next->size = cursor->size + (uint32_t)bytes.size;
    }
    return settle(machine, next);
}

static ld_state store(struct ld_json_machine *machine, const struct ld_name_cursor *cursor) {
    struct ld_name_cursor *stored = ld_json_allocate(machine, sizeof *stored);
    if (stored == NULL) {
        return LD_DEAD;
    }
    *stored = *cursor;
    return ld_json_state(LD_PHASE_NAME, ld_json_register(machine, stored));
}

bool ld_name_term_is_free(struct ld_pool *pool, ld_term term) {
    if (term == LD_TERM_ANYTHING) {
        return true;
    }
    bool is_free = ld_term_is_nullable(pool, term) && ld_term_is_plain(pool, term);
    for (const char *letter = LD_PREFERRED_CHARACTERS; is_free && *letter != '\0'; letter++) {
        is_free = ld_term_step(pool, term, (uint32_t)*letter) == term;
    }
    ld_term reached;
    return is_free && ld_term_reachable(pool, term, &reached, 1) == 1;
}

ld_state ld_name_start(struct ld_json_machine *machine, const struct ld_name_rules *rules) {
    struct ld_seen_place all = {.node = rules->frame->seen};
    struct ld_name_cursor cursor = {ld_letter_after(NULL, rules->class_index), rules,
                                    ld_seen_step(all, rules->class_index), rules->term,
                                    .end = rules->property_count};
    struct ld_name_rules *kept =
        settle(machine, &cursor) ? ld_json_allocate(machine, sizeof *kept) : NULL;
    if (kept == NULL) {
        return LD_DEAD;
    }
    *kept = *rules;
    cursor.rules = kept;
    return store(machine, &cursor);
}

ld_state ld_name_uncounted(struct ld_json_machine *machine, const struct ld_name_cursor *cursor) {
    struct ld_name_rules *rules = ld_json_allocate(machine, sizeof *rules);
    if (rules == NULL) {
        return LD_DEAD;
    }
    *rules = *cursor->rules;
    rules->is_uncounted = true;
    struct ld_name_cursor twin = *cursor;
    twin.rules = rules;
    twin.closed = twin.child = LD_JSON_UNKNOWN;
    return store(machine, &twin);
}

ld_state ld_name_with_term(struct ld_json_machine *machine, const struct ld_name_cursor *cursor,
                           ld_term term) {
    struct ld_name_cursor twin = *cursor;
    twin.term = term;
    twin.closed = twin.child = LD_JSON_UNKNOWN;
    return store(machine, &twin);
}

static ld_state append(struct ld_json_machine *machine, ld_state state, uint32_t character) {
    struct ld_name_cursor *cursor = ld_json_record(machine, state);
    if (cursor->child != LD_DEAD && cursor->child_character == character) {
        return cursor->child;
    }
    struct ld_name_cursor next;
    if (!ld_name_advance(machine, cursor, character, &next)) {
        return LD_DEAD;
    }
    if (cursor->child == LD_DEAD) {
        cursor->child_character = character;
        return cursor->child = (ld_continuation)store(machine, &next);
    }
    ld_state *sibling = ld_json_transition(machine, state, character);
    if (sibling != NULL && *sibling == LD_JSON_UNKNOWN) {
        *sibling = store(machine, &next);
    }
    return sibling == NULL ? LD_DEAD : *sibling;
}

/* Each character that is tried in vain starts a known name, so few are. */
static bool term_takes_any(struct ld_json_machine *machine, const struct ld_name_cursor *cursor,
                           uint32_t first, uint32_t last) {
    struct ld_bounded_term strings = {cursor->term, 0, LD_UNBOUNDED};
    struct ld_range left = {first, last};
    for (; (left.first = ld_term_next_character(machine->pool, strings, left)) != LD_NO_CHARACTER;
         left.first++) {
        struct ld_name_cursor next;
        if (!ld_meter_work(ld_json_meter(machine), 1) ||
            ld_name_advance(machine, cursor, left.first, &next)) {
            return true;
        }
    }
    return false;
}

static bool takes_any(struct ld_json_machine *machine, ld_state state, uint32_t first,
                      uint32_t last) {
    const struct ld_name_cursor *cursor = ld_json_record(machine, state);
    if (cursor->term == LD_TERM_ANYTHING ||
        (cursor->term != LD_TERM_EMPTY && term_takes_any(machine, cursor, first, last))) {
        return true;
    }
    uint8_t encoded[4];
    uint32_t index = seek(cursor, (struct ld_bytes){encoded, ld_utf8_encode(first, encoded)}, 0);
    while (index < cursor->end && !is_offered(machine, cursor, index)) {
        index++;
    }
    if (index == cursor->end) {
        return false;
    }
    struct ld_bytes rest = rest_of(cursor, index);
    return ld_utf8_decode(rest.data, rest.size).character <= last;
}

static void add_property_bytes(struct ld_json_machine *machine, const struct ld_name_cursor *cursor,
                               bool only_offered, struct ld_byte_set *bytes) {
    ld_meter_work(ld_json_meter(machine), (cursor->end - cursor->first) / 16);
    for (uint32_t i = cursor->first; i < cursor->end; i++) {
        struct ld_bytes rest = rest_of(cursor, i);
        if (rest.size > 0 && (!only_offered || is_offered(machine, cursor, i))) {
            ld_byte_set_add(bytes, rest.data[0]);
        }
    }
}

void ld_name_first_bytes(struct ld_json_machine *machine, const struct ld_name_cursor *cursor,
                         struct ld_byte_set *bytes) {
    if (cursor->term != LD_TERM_EMPTY) {
        ld_term_next_bytes(machine->pool, cursor->term, bytes->bits);
    }
    if (cursor->term != LD_TERM_ANYTHING) {
        add_property_bytes(machine, cursor, true, bytes);
    }
}

static void first_bytes(struct ld_json_machine *machine, ld_state state,
                        struct ld_byte_set *bytes) {
    ld_name_first_bytes(machine, ld_json_record(machine, state), bytes);
}

void ld_name_known_bytes(struct ld_json_machine *machine, const struct ld_name_cursor *cursor,
                         struct ld_byte_set *bytes) {
    add_property_bytes(machine, cursor, false, bytes);
    ld_seen_next_bytes(cursor->seen, bytes);
}

static ld_continuation after_match(struct ld_json_machine *machine,
                                   const struct ld_name_rules *rules,
                                   const struct ld_seen_texts *seen) {
    if (rules->frame->shape->type == LD_JSON_OBJECT) {
        return ld_object_after_other(machine, rules, seen);
    }
    return rules->is_uncounted ? ld_frame_state(machine, rules->frame)
                               : ld_array_after_string(machine, rules->frame, seen);
}

bool ld_name_may_close(const struct ld_json_machine *machine, const struct ld_name_cursor *cursor) {
    return is_property(cursor) || is_new_match(machine, cursor);
}

static ld_continuation finish(struct ld_json_machine *machine,
                              const struct ld_name_cursor *cursor) {
    const struct ld_name_rules *rules = cursor->rules;
    if (is_property(cursor)) {
        return is_offered(machine, cursor, cursor->first)
                   ? ld_object_after_property(machine, rules->frame,
                                              rules->properties[cursor->first])
                   : LD_DEAD;
    }
    if (!is_new_match(machine, cursor)) {
        return LD_DEAD;
    }
    bool is_maximal = !ld_term_has_length(machine->pool, cursor->term, 1, LD_UNBOUNDED);
    return after_match(
        machine, rules,
        ld_seen_with(machine, rules->frame->seen, &cursor->text, cursor->seen, is_maximal));
}

static ld_state close_name(struct ld_json_machine *machine, ld_state state) {
    struct ld_name_cursor *cursor = ld_json_record(machine, state);
    if (cursor->closed == LD_JSON_UNKNOWN) {
        cursor->closed = (ld_continuation)ld_json_remember(machine, finish(machine, cursor));
    }
    return ld_json_recall(cursor->closed);
}

ld_continuation ld_name_after_any(struct ld_json_machine *machine,
                                  const struct ld_name_rules *rules) {
    struct ld_seen_place all = {.node = rules->frame->seen};
    uint64_t needed = (uint64_t)ld_seen_count(all) + rules->property_count + 2;
    bool plentiful = ld_term_count(machine->pool, rules->term, needed) == needed;
    return plentiful ? after_match(machine, rules, all.node) : LD_DEAD;
}

static bool is_listed(struct ld_json_machine *machine, ld_state state) {
    const struct ld_name_cursor *cursor = ld_json_record(machine, state);
    return cursor->rules->listed;
}

const struct ld_content ld_name_content = {append, takes_any, first_bytes, close_name, is_listed};
