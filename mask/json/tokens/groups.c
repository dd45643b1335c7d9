#include "mask/json/tokens/groups.h"

#include "mask/json/number.h"

static struct ld_bytes skip(struct ld_bytes text, size_t count) {
    return (struct ld_bytes){text.data + count, text.size - count};
}

static struct ld_bytes skip_while(struct ld_bytes text, bool (*test)(uint8_t byte)) {
    size_t count = 0;
    while (count < text.size && test(text.data[count])) {
        count++;
    }
    return skip(text, count);
}

/* What follows the first such byte; nothing when there is none. */
static struct ld_bytes skip_past(struct ld_bytes text, uint8_t byte) {
    const uint8_t *found = memchr(text.data, byte, text.size);
    return skip(text, found == NULL ? text.size : (size_t)(found - text.data) + 1);
}

bool ld_reaches_next_name(struct ld_bytes text, enum ld_token_group group) {
    struct ld_bytes name = skip_past(skip_past(text, ','), '"');
    return name.size > 0 && (group == LD_GROUP_TWO_NAMES || name.size > LD_BRIEF_START ||
                             memchr(name.data, '"', name.size) != NULL);
}

static bool agrees_with(struct ld_bytes text, const char *literal) {
    size_t size = strlen(literal);
    return memcmp(text.data, literal, text.size < size ? text.size : size) == 0;
}

static bool is_punctuation(struct ld_bytes text) {
    struct ld_bytes rest = skip_while(text, ld_number_has_byte);
    if (rest.size < text.size) {
        return rest.size > 0 &&
               (ld_json_is_whitespace(rest.data[0]) || ld_byte_is_among(rest.data[0], ",]}"));
    }
    return ld_byte_is_among(text.data[0], ",:[]{}") || agrees_with(text, "null") ||
           agrees_with(text, "false") || agrees_with(text, "true");
}

static bool is_in_group(struct ld_bytes piece, enum ld_token_group group) {
    struct ld_bytes text = skip_while(piece, ld_json_is_whitespace);
    if (text.size == 0) {
        return group == LD_GROUP_BLANK;
    }
    switch (group) {
    case LD_GROUP_QUOTED:
        return text.data[0] == '"';
    case LD_GROUP_NUMERIC:
        return skip_while(text, ld_number_has_byte).size == 0;
    case LD_GROUP_PUNCTUATION:
        return is_punctuation(text);
    case LD_GROUP_TWO_NAMES:
    case LD_GROUP_FAR_NAMES:
        return ld_reaches_next_name(skip_past(skip(piece, 1), '"'), group);
    default:
        return false;
    }
}

/* The tokens that are a run of some bytes, or in which such a run is followed by one of others. */
struct group_outline {
    const char *run;
    const char *then;
};

/* It recurses once for each byte of a token. */
static void list_outlined(struct ld_mask_builder *builder, uint32_t node,
                          struct group_outline outline, ld_ids *tokens) {
    const struct ld_trie *trie = ld_mask_all(builder);
    struct ld_meter *meter = ld_mask_meter(builder);
    ld_meter_allocated(
        meter, LD_ARRAY_APPEND(tokens, ld_trie_ids(trie, node), ld_trie_id_count(trie, node)));
    for (uint32_t child = trie->nodes[node].first_child;
         child < trie->nodes[node + 1].first_child && ld_meter_work(meter, 1); child++) {
        if (ld_byte_is_among(trie->bytes[child], outline.run)) {
            list_outlined(builder, child, outline, tokens);
        } else if (ld_byte_is_among(trie->bytes[child], outline.then)) {
            ld_mask_list_subtree(builder, trie, child, tokens);
        }
    }
}

static void list_group(struct ld_mask_builder *builder, const void *context, ld_spellings *list) {
    static const struct group_outline outlines[] = {
        [LD_GROUP_BLANK] = {" \t\n\r", ""},
        [LD_GROUP_QUOTED] = {" \t\n\r", "\""},
        [LD_GROUP_NUMERIC] = {" \t\n\r0123456789+-.Ee", ""},
        [LD_GROUP_PUNCTUATION] = {" \t\n\r0123456789+-.Eenulfastr", ",:[]{}"},
    };
    enum ld_token_group group = *(const enum ld_token_group *)context;
    struct ld_meter *meter = ld_mask_meter(builder);
    ld_ids candidates = {0};
    if (group < LD_COUNT_OF(outlines)) {
        list_outlined(builder, LD_TRIE_ROOT, outlines[group], &candidates);
    } else {
        ld_mask_list_subtree(builder, ld_mask_containing(builder, '"'), LD_TRIE_ROOT, &candidates);
    }
    for (size_t i = 0; i < candidates.count && ld_meter_work(meter, 1); i++) {
        struct ld_spelling token = ld_index_spelling(ld_mask_index(builder), candidates.items[i]);
        if (is_in_group((struct ld_bytes){token.data, token.size}, group)) {
            ld_meter_allocated(meter, LD_ARRAY_PUSH(list, token));
        }
    }
    free(candidates.items);
}

const struct ld_trie *ld_group_trie(struct ld_mask_builder *builder, enum ld_token_group group) {
    return ld_mask_shared_trie(builder, (struct ld_key){{LD_JSON_KEY_GROUP, group}}, list_group,
                               &group);
}

/* It recurses once for each whitespace character, of which a gap holds a thousand at most. */
static void find_starts(struct ld_group_source *source, bool quoted, struct ld_start at,
                        uint32_t room, struct ld_meter *meter) {
    const struct ld_trie *trie = source->trie;
    if (!quoted) {
        ld_meter_allocated(meter, LD_ARRAY_PUSH(&source->starts, at));
    }
    uint32_t end = trie->nodes[at.node + 1].first_child;
    for (uint32_t child = trie->nodes[at.node].first_child;
         child < end && trie->bytes[child] <= '"'; child++) {
        struct ld_start next = {child, at.depth + 1};
        if (trie->bytes[child] == '"') {
            ld_meter_allocated(meter, LD_ARRAY_PUSH(&source->starts, next));
        } else if (room > 0 && ld_meter_work(meter, 1)) {
            find_starts(source, quoted, next, room - 1, meter);
        }
    }
}

struct ld_group_source ld_group_source(struct ld_mask_builder *builder, enum ld_token_group group,
                                       uint32_t room) {
    struct ld_group_source source = {.trie = ld_group_trie(builder, group)};
    find_starts(&source, group == LD_GROUP_QUOTED, (struct ld_start){.node = LD_TRIE_ROOT}, room,
                ld_mask_meter(builder));
    return source;
}
