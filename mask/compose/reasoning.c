/*     Sequence(thought(budget(begin, "reasoning", end), whitespace), "answer") */
#include "mask/compose/forms.h"
#include "mask/compose/marker.h"
#include "mask/compose/token_choice.h"

#define WHITESPACE " \t\r\n"

static struct ld_bytes trim_end(struct ld_bytes text) {
    while (text.size > 0 && ld_byte_is_among(text.data[text.size - 1], WHITESPACE)) {
        text.size--;
    }
    return text;
}

static struct ld_bytes trim_start(struct ld_bytes text) {
    while (text.size > 0 && ld_byte_is_among(text.data[0], WHITESPACE)) {
        text = (struct ld_bytes){text.data + 1, text.size - 1};
    }
    return text;
}

static bool is_letter(uint8_t byte) {
    return (byte | ('a' - 'A')) >= 'a' && (byte | ('a' - 'A')) <= 'z';
}

/* Whether the end is a text token like "</think>" or "[/THINK]": letters between punctuation.
 * Ordinary tokens, like "Answer" or "###", have other spellings that a model uses just as well. */
static bool is_marker_token(const struct ld_index *index, struct ld_bytes end) {
    struct ld_token_list tokens =
        index == NULL ? (struct ld_token_list){0} : ld_tokens_with_piece(index, end);
    if (tokens.count == 0 || index->roles[tokens.ids[0]] != LD_ROLE_TEXT) {
        return false;
    }
    size_t letters = 0;
    for (size_t i = 0; i < end.size; i++) {
        letters += is_letter(end.data[i]);
    }
    return letters > 1 && !is_letter(end.data[0]) && !is_letter(end.data[end.size - 1]);
}

static uint32_t add_until_token(struct ld_composer *composer, struct ld_bytes piece) {
    struct ld_node token = {LD_NODE_TOKENS, .strings = &piece, .string_count = 1};
    struct ld_node other = token;
    other.is_complement = true;
    uint32_t others = ld_compose_repeat(composer, ld_compose(composer, other), 0, LD_UNBOUNDED);
    uint32_t parts[2];
    parts[0] = ld_compose_named(composer, others, ld_bytes_of("reasoning"));
    parts[1] = ld_compose(composer, token);
    return ld_compose_sequence(composer, parts, 2);
}

/* The first way is preferred, which leaves the indent of its first line to an answer of free text.
 */
static uint32_t add_gap(struct ld_composer *composer) {
    static const char *const patterns[] = {"[" WHITESPACE "]{0,15}\n", "[" WHITESPACE "]{0,16}"};
    uint32_t ways[LD_COUNT_OF(patterns)];
    for (size_t i = 0; i < LD_COUNT_OF(patterns); i++) {
        ways[i] = ld_compose_language(
            composer, (struct ld_language){LD_LANGUAGE_REGEX, .text = ld_bytes_of(patterns[i])});
    }
    return ld_compose_one_of(composer, ways, LD_COUNT_OF(ways));
}

static uint32_t add_thought(struct ld_composer *composer, const struct ld_reasoning *reasoning) {
    struct ld_meter *meter = composer->meter;
    struct ld_bytes end =
        trim_end(reasoning->end).size > 0 ? trim_end(reasoning->end) : reasoning->end;
    uint32_t parts[2] = {ld_compose_literal(composer, reasoning->begin)};
    const char *place = ld_meter_ok(meter) ? "end" : "begin";
    parts[1] = is_marker_token(composer->index, trim_start(end))
                   ? add_until_token(composer, trim_start(end))
                   : ld_compose_until(composer, end, "reasoning");
    if (!ld_meter_ok(meter)) {
        ld_error_prefix(&meter->error, "the reasoning's %s", place);
    }
    parts[0] =
        ld_compose(composer, (struct ld_node){LD_NODE_SEQUENCE, .children = parts, .child_count = 2,
                                              .has_budget = reasoning->has_budget,
                                              .budget = reasoning->budget});
    parts[1] = add_gap(composer);
    return ld_compose(composer, (struct ld_node){LD_NODE_SEQUENCE, .children = parts,
                                                 .child_count = 2, .is_thought = true});
}

/* The node, or a copy of it in which free text that can come first never holds `begin`. Without
 * this, a thought could also be read as the prose of an answer, to which anything may be added. */
static uint32_t without_begin(struct ld_composer *composer, uint32_t index, struct ld_bytes begin) {
    if (!ld_meter_work(composer->meter, 1)) {
        return 0;
    }
    struct ld_node node = ld_composer_node(composer, index);
    if (node.kind == LD_NODE_TEXT) {
        struct ld_bytes *excludes =
            ld_composer_allocate(composer, node.string_count + 1, sizeof *excludes);
        for (size_t i = 0; excludes != NULL && i <= node.string_count; i++) {
            excludes[i] = i < node.string_count ? node.strings[i] : begin;
        }
        node.strings = excludes;
        node.string_count++;
        return ld_compose(composer, node);
    }
    uint32_t *children =
        ld_composer_copy(composer, node.children, node.child_count, sizeof *children);
    bool has_changed = false;
    for (size_t i = 0; children != NULL && i < node.child_count; i++) {
        children[i] = without_begin(composer, children[i], begin);
        has_changed |= children[i] != node.children[i];
        if (node.kind != LD_NODE_ONE_OF && !ld_composer_is_nullable(composer, children[i])) {
            break;
        }
    }
    node.children = children;
    return has_changed ? ld_compose(composer, node) : index;
}

uint32_t ld_lower_reasoning(struct ld_composer *composer, const struct ld_reasoning *reasoning,
                            const uint32_t *answer) {
    if (reasoning->end.size == 0) {
        return LD_METER_FAIL(composer->meter, LD_INVALID_ARGUMENT,
                             "reasoning needs an end that is not empty");
    }
    if (reasoning->is_optional && trim_end(reasoning->begin).size == 0) {
        return LD_METER_FAIL(composer->meter, LD_INVALID_ARGUMENT,
                             "optional reasoning needs a begin, to tell it from the answer");
    }
    uint32_t thought = add_thought(composer, reasoning);
    if (answer == NULL) {
        return reasoning->is_optional ? ld_compose_repeat(composer, thought, 0, 1) : thought;
    }
    struct ld_bytes name = ld_bytes_of("answer");
    uint32_t ways[] = {thought, ld_compose_named(composer, *answer, name)};
    ways[0] = ld_compose_sequence(composer, ways, 2);
    if (!reasoning->is_optional) {
        return ways[0];
    }
    uint32_t alone = without_begin(composer, *answer, trim_end(reasoning->begin));
    ways[1] = ld_compose_named(composer, alone, name);
    return ld_compose_one_of(composer, ways, 2);
}
