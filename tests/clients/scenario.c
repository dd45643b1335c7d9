#include "tests/clients/scenario.h"

#include <math.h>

#include "base/array.h"
#include "sampling/number.h"
#include "tests/unit.h"

#define PICK(random, ...)                                                                          \
    ((const double[]){__VA_ARGS__}[random_below(random, LD_COUNT_OF(((double[]){__VA_ARGS__})))])

static const char alphabet[] = "abc012 \"{}[]:,<>";
static const logitd_text words[] = {{"ab", 2}, {"ba0", 3}, {"c c", 3}, {"1", 1}};

/* SplitMix64. */
uint32_t random_below(uint64_t *random, uint32_t bound) {
    uint64_t bits = *random += 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return (uint32_t)((bits ^ bits >> 31) % bound);
}

bool one_in(uint64_t *random, uint32_t chances) {
    return random_below(random, chances) == 0;
}

logitd_token random_token(uint64_t *random) {
    return (logitd_token)random_below(random, one_in(random, 3) ? TOKEN_COUNT : 40);
}

/* Two special tokens, each letter, the halves of a character, and then words. */
logitd_vocabulary *scenario_vocabulary(void) {
    const size_t letters = sizeof alphabet - 1;
    char spellings[TOKEN_COUNT][3];
    logitd_text pieces[TOKEN_COUNT] = {{"</s>", 4}, {"<pad>", 5}, {"\xC3", 1}, {"\xA9", 1}};
    for (size_t id = 4; id < TOKEN_COUNT; id++) {
        pieces[id].data = spellings[id];
        for (size_t rest = id - 3; rest > 0; rest = (rest - 1) / letters) {
            spellings[id][pieces[id].size++] = alphabet[(rest - 1) % letters];
        }
    }
    logitd_vocabulary_options options = logitd_vocabulary_options_default();
    options.end_tokens = (logitd_tokens){(logitd_token[]){0}, 1};
    options.special_tokens = (logitd_tokens){(logitd_token[]){1}, 1};
    options.size = VOCABULARY_SIZE;
    logitd_vocabulary *vocabulary =
        logitd_vocabulary_from_pieces((logitd_texts){pieces, TOKEN_COUNT}, &options, NULL);
    assert_non_null(vocabulary);
    return vocabulary;
}

static logitd_tokens random_tokens(uint64_t *random, logitd_token *room, size_t count) {
    for (size_t i = 0; i < count; i++) {
        room[i] = random_token(random);
    }
    return (logitd_tokens){room, count};
}

static void pick_language(uint64_t *random, logitd_constraint *constraint) {
    switch (random_below(random, 4)) {
    case 0:
        constraint->choice = (logitd_texts){words, LD_COUNT_OF(words)};
        break;
    case 1:
        constraint->regex = logitd_text_of(one_in(random, 2) ? "[a-c]+( [0-2]+)*" : "[^b]{3,40}");
        break;
    case 2:
        if (one_in(random, 2)) {
            constraint->grammar = logitd_text_of("root ::= \"[\" (root | [a-c])* \"]\"");
        } else {
            constraint->lark =
                logitd_text_of("start: \"[\" (start | /[a-c]+/)* \"]\"\n%ignore \" \"");
        }
        break;
    default:
        constraint->json_schema = logitd_text_of(
            "{\"properties\": {\"a\": {\"type\": \"string\"}, \"b\": {\"type\": \"integer\"}},"
            "\"type\": \"object\", \"required\": [\"a\", \"b\"], \"additionalProperties\": false}");
        constraint->any_key_order = one_in(random, 2);
        constraint->compact = one_in(random, 2);
    }
}

/* Every kind of node. */
static void pick_nodes(uint64_t *random, struct scenario *scenario) {
    static const logitd_text trigger = {"b", 1};
    static const logitd_text exclude = {"cc", 2};
    static const logitd_token few[] = {1, 2, 3};
    static const uint32_t children[][2] = {{2, 3}, {1, 4}, {0, 5}, {6}};
    pick_language(random, &scenario->content);
    uint32_t max = random_below(random, 3);
    const logitd_node nodes[] = {
        {LOGITD_NODE_TEXT, .strings = {&exclude, 1}, .name = {"text", 4}, .thought = true,
         .has_budget = true, .budget = random_below(random, 4), .any_special = one_in(random, 2)},
        {LOGITD_NODE_LITERAL, .text = trigger},
        {LOGITD_NODE_CONSTRAINT, .constraint = &scenario->content, .name = {"content", 7}},
        {LOGITD_NODE_TOKENS, .tokens = {few, LD_COUNT_OF(few)}, .complement = one_in(random, 2)},
        {LOGITD_NODE_ONE_OF, .children = children[0], .child_count = 2},
        {LOGITD_NODE_SEQUENCE, .children = children[1], .child_count = 2, .name = {"call", 4}},
        {LOGITD_NODE_DISPATCH, .children = children[2], .child_count = 2, .strings = {&trigger, 1},
         .required = one_in(random, 2), .loops = one_in(random, 2)},
        {LOGITD_NODE_REPEAT, .children = children[3], .child_count = 1, .min = 1, .max = max,
         .has_max = max > 0},
    };
    _Static_assert(sizeof nodes == sizeof scenario->nodes, "nodes");
    scenario->constraint.nodes = memcpy(scenario->nodes, nodes, sizeof nodes);
    scenario->constraint.node_count = LD_COUNT_OF(nodes);
}

static void pick_constraint(uint64_t *random, struct scenario *scenario) {
    static const logitd_text trigger = {"<", 1};
    logitd_constraint *constraint = &scenario->constraint;
    scenario->options.constraint = constraint;
    *constraint = scenario->content = logitd_constraint_default();
    if (one_in(random, 4)) {
        pick_language(random, &scenario->content);
        scenario->tags[0] = (logitd_tag){{"<a>", 3}, &scenario->content, {">", 1}};
        scenario->tags[1] = (logitd_tag){{"<b", 2}, NULL, {"c", 1}};
        constraint->tags = scenario->tags;
        constraint->tag_count = 2;
        constraint->triggers = (logitd_texts){&trigger, random_below(random, 2)};
        constraint->at_least_one = one_in(random, 2);
        constraint->stop_after_first = one_in(random, 2);
    } else if (one_in(random, 4)) {
        pick_nodes(random, scenario);
    } else {
        pick_language(random, constraint);
    }
    if (one_in(random, 4)) {
        constraint->reasoning_begin = logitd_text_of(one_in(random, 2) ? "" : "<");
        constraint->reasoning_optional = constraint->reasoning_begin.size > 0 && one_in(random, 2);
        constraint->reasoning_end = logitd_text_of(">");
        constraint->reasoning_budget = (int64_t)random_below(random, 6) - 1;
    }
}

static void pick_numbers(uint64_t *random, logitd_options *options) {
    options->seed = (uint64_t)random_below(random, UINT32_MAX) << 20;
    options->temperature = PICK(random, 0, 0.3, 0.7, 1, 1, 1.5);
    options->top_k = (int32_t)PICK(random, 0, 0, 1, 3, 8, 9, 40);
    options->top_p = PICK(random, 1, 1, 0.5, 0.9, 0.999);
    options->min_p = PICK(random, 0, 0, 0.01, 0.2);
    options->repetition_penalty = PICK(random, 1, 1, 1.3, 0.5);
    options->frequency_penalty = PICK(random, 0, 0, 0.5, -2);
    options->presence_penalty = PICK(random, 0, 0, 1, -12);
    options->logprobs = (int64_t)PICK(random, -1, -1, 0, 2, 9);
    options->logprobs_at = options->logprobs < 0 ? LOGITD_LOGPROBS_AT_RAW : random_below(random, 3);
}

static void pick_samplers(uint64_t *random, logitd_options *options) {
    static const logitd_token named[] = {3, 0, 699};
    static const logitd_stage order[] = {
        LOGITD_STAGE_XTC,         LOGITD_STAGE_MIN_P,          LOGITD_STAGE_TOP_P,
        LOGITD_STAGE_ETA_CUTOFF,  LOGITD_STAGE_TYPICAL_P,      LOGITD_STAGE_TOP_K,
        LOGITD_STAGE_TEMPERATURE, LOGITD_STAGE_EPSILON_CUTOFF, LOGITD_STAGE_TOP_N_SIGMA};
    options->preset = random_below(random, LOGITD_PRESET_LLAMA_CPP + 1);
    options->order = order;
    options->order_count = one_in(random, 4) ? LD_COUNT_OF(order) : 0;
    options->penalty_window =
        (int32_t)PICK(random, LOGITD_WINDOW_PRESET, LOGITD_WINDOW_WHOLE, 0, 4);
    options->no_repeat_ngram_size = (uint32_t)PICK(random, 0, 0, 1, 2);
    options->dry_multiplier = PICK(random, 0, 3);
    options->dry_allowed_length = 1;
    options->dry_sequence_breakers = (logitd_texts){words, random_below(random, 3)};
    options->dynatemp_range = PICK(random, 0, 0, 0, 0.5);
    options->top_n_sigma = PICK(random, 0, 0, 0, 2);
    options->typical_p = PICK(random, 1, 1, 1, 0.7);
    options->eta_cutoff = PICK(random, 0, 0, 0, 0.01);
    options->xtc_probability = PICK(random, 0, 0, 0.5);
    options->min_keep = (uint32_t)PICK(random, 0, 0, 3);
    options->mirostat_tau = PICK(random, 0, 0, 2);
    options->redraw_window = (uint32_t)PICK(random, 0, 0, 5);
    options->redraw_excludes = one_in(random, 2);
    options->max_kept = (uint32_t)PICK(random, 0, 0, 0, 5);
    if (options->logprobs >= 0 && one_in(random, 4)) {
        options->entropy = true;
        options->logprob_token_ids = (logitd_tokens){named, LD_COUNT_OF(named)};
    }
}

static void pick_biases(uint64_t *random, struct scenario *scenario) {
    logitd_options *options = &scenario->options;
    options->logit_bias = scenario->biases;
    options->logit_bias_count = random_below(random, LD_COUNT_OF(scenario->biases));
    for (size_t i = 0; i < options->logit_bias_count; i++) {
        scenario->biases[i].token = random_token(random) / 8 * 8 + (logitd_token)i;
        scenario->biases[i].value = (float)PICK(random, -INFINITY, -6, 0.5, 9, 14, 20);
    }
}

static void pick_bans(uint64_t *random, struct scenario *scenario) {
    logitd_options *options = &scenario->options;
    if (one_in(random, 6)) {
        options->allowed_token_ids =
            random_tokens(random, scenario->allowed, 1 + random_below(random, MAX_LIST));
    }
    if (one_in(random, 4)) {
        scenario->bad_words[0] = random_tokens(random, scenario->bad_word_tokens, 1);
        scenario->bad_words[1] = random_tokens(random, scenario->bad_word_tokens + 1, 2);
        options->bad_words_ids = scenario->bad_words;
        options->bad_words_count = 2;
    }
    if (one_in(random, 6)) {
        options->banned_strings = (logitd_texts){words + random_below(random, 3), 2};
    }
}

void scenario_make(uint64_t *random, struct scenario *scenario) {
    logitd_options *options = &scenario->options;
    *options = logitd_options_default();
    pick_numbers(random, options);
    if (one_in(random, 3)) {
        pick_samplers(random, options);
    }
    pick_biases(random, scenario);
    pick_bans(random, scenario);
    options->prompt = random_tokens(random, scenario->prompt, random_below(random, MAX_LIST));
    options->min_tokens = (uint32_t)PICK(random, 0, 0, 4);
    options->max_tokens = (uint32_t)PICK(random, 0, 0, 12);
    options->stop = (logitd_texts){words, (size_t)PICK(random, 0, 0, 0, 2)};
    options->stop_token_ids = random_tokens(random, &scenario->stop_token, one_in(random, 4));
    options->ignore_eos = one_in(random, 2);
    if (one_in(random, 3)) {
        pick_constraint(random, scenario);
    }
}

void scenario_make_search(uint64_t *random, uint32_t most_beams, struct scenario *scenario) {
    logitd_options *options = &scenario->options;
    options->temperature = options->top_p = 1;
    options->min_p = options->top_k = 0;
    options->typical_p = 1;
    options->dynatemp_range = options->top_n_sigma = options->eta_cutoff = 0;
    options->xtc_probability = options->mirostat_tau = 0;
    options->redraw_window = options->max_kept = 0;
    options->max_tokens = options->min_tokens + 1 + random_below(random, 6);
    scenario->beams = logitd_beam_options_of(1 + random_below(random, most_beams));
    scenario->beams.length_penalty = PICK(random, 1, 0, -0.5, 2);
    scenario->beams.early_stopping = random_below(random, 3);
    scenario->beams.normalise = random_below(random, 2);
}

logitd_token scenario_row(uint64_t *random, float row[ROW_WIDTH]) {
    float floor = (float)PICK(random, -24, -12, -12, -2);
    for (size_t id = 0; id < ROW_WIDTH; id++) {
        row[id] = id >= VOCABULARY_SIZE ? 99 : floor + (float)random_below(random, 12) / 4;
    }
    if (one_in(random, 20)) {
        for (size_t id = random_below(random, 20); id < VOCABULARY_SIZE; id++) {
            row[id] = -INFINITY;
        }
    }
    uint32_t levels = (uint32_t)PICK(random, 1, 3, 16);
    for (uint32_t i = random_below(random, 24); i > 0; i--) {
        row[random_token(random)] = (float)random_below(random, levels) / 2;
    }
    logitd_token likeliest = random_token(random);
    row[likeliest] = (float)PICK(random, 7.5, 9, 14);
    if (one_in(random, 25)) {
        row[random_below(random, ROW_WIDTH)] = (float)PICK(random, NAN, INFINITY, 30);
    }
    return likeliest;
}

static uint16_t to_f16(float value) {
    uint32_t bits = ld_float_bits(value);
    uint32_t magnitude = bits & INT32_MAX;
    uint32_t rebias = magnitude == 0 ? 0 : isfinite(value) ? LD_F16_REBIAS : 2 * LD_F16_REBIAS;
    return (uint16_t)((bits >> 16 & 0x8000) | (magnitude - rebias) >> 13);
}

void store_logit(float value, logitd_format format, void *logits, size_t index) {
    if (format == LOGITD_F32) {
        ((float *)logits)[index] = value;
    } else {
        ((uint16_t *)logits)[index] =
            format == LOGITD_F16 ? to_f16(value) : (uint16_t)(ld_float_bits(value) >> 16);
    }
}
