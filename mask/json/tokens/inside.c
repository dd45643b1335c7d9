/* A token without a backslash spells its characters as they are, so the string's term decides it.
 * The few that have one are walked. */
#include "mask/json/tokens/inside.h"

#include "mask/json/string.h"
#include "mask/regex/tokens.h"

/* All but quote, backslash and U+0000 to U+001F. */
static const struct ld_character_class unescaped = {{0, ~(1U << '"' % 32), ~(1U << '\\' % 32), ~0U},
                                                    LD_NON_ASCII_BYTES};

static struct ld_bounded_term bounded_of(struct ld_strings strings) {
    return (struct ld_bounded_term){strings.term, strings.min_length, strings.max_length};
}

struct ld_strings ld_inside_nearby(struct ld_json_machine *machine, struct ld_strings strings,
                                   uint32_t horizon) {
    struct ld_bounded_term near = ld_bounded_within(machine->pool, bounded_of(strings), horizon);
    return (struct ld_strings){near.term, near.min, near.max, strings.listed};
}

void ld_inside_fill(struct ld_recogniser *recogniser, ld_state string,
                    struct ld_mask_builder *builder) {
    struct ld_json_machine *machine = (struct ld_json_machine *)recogniser;
    if (ld_json_phase(string) == LD_PHASE_PARTIAL) {
        ld_mask_walk_all(recogniser, string, builder);
        return;
    }
    ld_term_add_tokens(machine->pool, bounded_of(ld_string_rest(machine, string)), unescaped,
                       builder);
    ld_mask_walk(builder, ld_mask_containing(builder, '\\'), recogniser, string);
}

void ld_inside_prepare(struct ld_mask_builder *builder) {
    ld_mask_class_tokens(builder, unescaped, UINT32_MAX);
    ld_mask_containing(builder, '\\');
    ld_mask_containing(builder, '"');
}
