/* Seeded vocabularies, options and logits, rich in what makes a sparse row hard to settle. */
#pragma once

#include <logitd/logitd.h>

enum {
    TOKEN_COUNT = 690,
    VOCABULARY_SIZE = 700,
    ROW_WIDTH = 705,
    MAX_LIST = 64,
};

/* Options, and all that they point at. */
struct scenario {
    logitd_options options;
    logitd_beam_options beams;
    logitd_constraint constraint;
    logitd_constraint content;
    logitd_tag tags[2];
    logitd_node nodes[8];
    logitd_token prompt[MAX_LIST];
    logitd_token allowed[MAX_LIST];
    logitd_token stop_token;
    logitd_token bad_word_tokens[3];
    logitd_tokens bad_words[2];
    logitd_bias biases[8];
};

/* From 0 to `bound` - 1. */
uint32_t random_below(uint64_t *random, uint32_t bound);
bool one_in(uint64_t *random, uint32_t chances);
/* Mostly from a small set, so that histories, bans and the largest logits meet. */
logitd_token random_token(uint64_t *random);

logitd_vocabulary *scenario_vocabulary(void);
void scenario_make(uint64_t *random, struct scenario *scenario);
/* Turns a scenario into one for a beam search. */
void scenario_make_search(uint64_t *random, uint32_t most_beams, struct scenario *scenario);

/* Values that every format holds exactly, with many ties. Returns the likeliest token. */
logitd_token scenario_row(uint64_t *random, float row[ROW_WIDTH]);
void store_logit(float value, logitd_format format, void *logits, size_t index);
