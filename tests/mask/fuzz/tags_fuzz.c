/* Any tags and reasoning are refused with a message, or give masks that equal token-by-token
 * acceptance and have no dead end.
 *
 * The input is a byte of options, and then fields that each end with a bar: the reasoning's begin
 * and end, a trigger, and a begin, a regex and an end for each tag. What is left picks tokens. */
#include "tests/mask/fuzz/token_walk.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
    MOST_TAGS = 3
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0) {
        return 0;
    }
    struct ld_bytes input = {data + 1, size - 1};
    struct ld_constraint_source source = {.language.kind = LD_LANGUAGE_TAGS};
    source.reasoning = (struct ld_reasoning){.has_budget = data[0] & 1, .budget = data[0] >> 5};
    source.reasoning.begin = take_field(&input);
    source.reasoning.end = take_field(&input);
    struct ld_bytes trigger = take_field(&input);
    struct ld_tag tags[MOST_TAGS] = {0};
    size_t count = 1 + (data[0] >> 3 & 3) % MOST_TAGS;
    for (size_t i = 0; i < count; i++) {
        tags[i].begin = take_field(&input);
        tags[i].content.text = take_field(&input);
        tags[i].content.kind = tags[i].content.text.size > 0 ? LD_LANGUAGE_REGEX : LD_LANGUAGE_ANY;
        tags[i].end = take_field(&input);
    }
    source.language.tags = (struct ld_tags){tags,
                                            count,
                                            &trigger,
                                            trigger.size > 0,
                                            .at_least_one = data[0] & 2,
                                            .stop_after_first = data[0] & 4};
    check(&source, input);
    return 0;
}
