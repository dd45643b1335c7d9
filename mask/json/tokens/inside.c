#include "mask/json/tokens/inside.h"

#include "mask/json/string.h"

struct ld_strings ld_inside_nearby(struct ld_json_machine *machine, struct ld_strings strings,
                                   uint32_t horizon) {
    if (strings.term == LD_TERM_ANYTHING) {
        strings.min_length = strings.min_length < horizon ? strings.min_length : horizon;
        strings.max_length = strings.max_length < horizon ? strings.max_length : LD_UNBOUNDED;
    } else if (strings.min_length == 0 && strings.max_length == LD_UNBOUNDED) {
        strings.term = ld_term_within(machine->pool, strings.term, horizon);
    }
    return strings;
}

void ld_inside_fill(struct ld_recogniser *recogniser, ld_state string,
                    struct ld_mask_builder *builder) {
    struct ld_json_machine *machine = (struct ld_json_machine *)recogniser;
    if (ld_json_phase(string) != LD_PHASE_PARTIAL) {
        struct ld_strings rest = ld_string_rest(machine, string);
        if (rest.term == LD_TERM_ANYTHING) {
            ld_mask_add_run(builder, LD_PLAIN_CLASS, rest.max_length, recogniser, string);
            return;
        }
    }
    ld_mask_walk_all(recogniser, string, builder);
}
