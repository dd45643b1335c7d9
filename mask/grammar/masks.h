/* Masks for the states of a grammar. */
#pragma once

#include "mask/grammar/chart.h"
#include "mask/tokens/classes.h"

/* A recogniser whose states are the numbers of its chart's sets. */
struct ld_parser {
    struct ld_recogniser base;
    struct ld_chart chart;
    struct ld_key key;                  /* of this chart alone, since it numbers the sets */
    struct ld_character_class alphabet; /* no text has a character outside it */
    int last_lazy_byte;                 /* of every match of a lazy terminal, or LD_ANY_BYTE */
    bool is_ambiguous;                  /* it has cut tokens into terminals in many ways */
};

/* Fills in the rest, once the chart has its network. */
void ld_parser_prepare(struct ld_parser *parser);

void ld_parser_add_tokens(struct ld_recogniser *recogniser, ld_state state,
                          struct ld_mask_builder *builder);
