/* A call that runs out of memory says so and changes nothing: tried again, it gives what it would
 * have given. */
#include "base/table.h"
#include "sequence/sequence.h"
#include "tests/sequence/failing.h"
#include "tests/unit.h"

#define TEXT(literal)                                                                              \
    { (const uint8_t *)(literal), sizeof(literal) - 1 }

static const struct ld_bytes pieces[] = {
    TEXT("</s>"), TEXT("a"),   TEXT("b"), TEXT("ab"), TEXT("{"), TEXT("}"),
    TEXT("\""),   TEXT("\":"), TEXT(","), TEXT("1"),  TEXT("["), TEXT("]"),
    TEXT("<t"),   TEXT(">"),   TEXT("("), TEXT(")"),  TEXT(":")};

enum {
    WIDTH = LD_COUNT_OF(pieces),
    BEAMS = 3,
    STEPS = 10,
};

struct story {
    struct ld_sequence_options options;
    uint64_t calm_digest;
    uint64_t digest;
    struct ld_workspace workspace;
    struct ld_answer answer;
    struct ld_error error;
};

/* `call` is true when it succeeds. */
#define INSIST(story, call)                                                                        \
    do {                                                                                           \
        ld_answer_free(&(story)->answer);                                                          \
        (story)->error.code = LD_EXHAUSTED;                                                        \
    } while (!(call) && may_try_again(story))

static bool may_try_again(const struct story *story) {
    if (!allocation_just_failed() || story->error.code != LD_EXHAUSTED) {
        fail_msg("a call failed with \"%s\"", story->error.message);
    }
    return true;
}

static void note(struct story *story, const void *data, size_t size) {
    story->digest = story->digest * 31 + (size == 0 ? 0 : ld_hash(data, size));
}

static void note_answer(struct story *story, const struct ld_answer *answer) {
    note(story, &answer->token, sizeof answer->token);
    note(story, &answer->score, sizeof answer->score);
    note(story, answer->text.items, answer->text.count);
    note(story, answer->top.items, answer->top.count * sizeof *answer->top.items);
    note(story, answer->mask.items, answer->mask.count * sizeof *answer->mask.items);
}

/* Returns how many outputs go on. */
static uint32_t take_step(struct story *story, struct ld_sequence *sequence, uint32_t position,
                          uint32_t rows) {
    float logits[BEAMS * WIDTH];
    for (uint32_t i = 0; i < LD_COUNT_OF(logits); i++) {
        logits[i] = i % WIDTH == 0 ? -9 : (float)((i * 7 + position * 5) % 11) / 4;
    }
    struct ld_slices_part part = {(const uint8_t *)logits, sizeof logits};
    struct ld_step step = {.logits = {&part, 1},
                           .width = WIDTH,
                           .position = position,
                           .assumed_token = LD_NO_TOKEN,
                           .further_rows = rows - 1,
                           .stride = WIDTH * sizeof(float)};
    struct ld_answer *answer = &story->answer;
    ld_sequence_prepare(sequence);
    INSIST(story, ld_sequence_step(sequence, &step, &story->workspace, answer, &story->error));
    note_answer(story, answer);
    uint32_t running = !answer->is_of_beams && answer->finish == LD_UNFINISHED;
    for (size_t i = 0; i < answer->beams.count; i++) {
        note_answer(story, &answer->beams.items[i]);
        running += answer->beams.items[i].finish == LD_UNFINISHED;
    }
    return running;
}

/* Goes over the first token again in a fork, by another way. */
static void revisit(struct story *story, struct ld_sequence *sequence, uint32_t length,
                    uint32_t first) {
    struct ld_answer *answer = &story->answer;
    struct ld_error *error = &story->error;
    struct ld_sequence *copy;
    INSIST(story, copy = ld_sequence_fork(sequence, 2, answer, error));
    INSIST(story, ld_sequence_rewind(copy, length, answer, error));
    INSIST(story, ld_sequence_append(copy, (struct ld_token_list){&first, 1}, (struct ld_bytes){0},
                                     NULL, answer, error));
    note_answer(story, answer);
    INSIST(story, ld_sequence_mask(copy, false, &story->workspace, answer, error));
    note_answer(story, answer);
    take_step(story, copy, 1, 1);
    ld_sequence_free(copy);
}

static void generate(void *context) {
    struct story *story = context;
    struct ld_constraint_limits limits = ld_constraint_limits_default();
    struct ld_vocabulary_options ends = {.end_tokens = {(const uint32_t[]){0}, 1}};
    struct ld_compiler *compiler;
    struct ld_sequence *sequence;
    story->digest = 0;
    INSIST(story, story->options.vocabulary =
                      ld_vocabulary_from_pieces(pieces, WIDTH, &ends, &story->error));
    INSIST(story, compiler = ld_compiler_new(&limits));
    INSIST(story, ld_workspace_init(&story->workspace, ld_simd_best()));
    INSIST(story, sequence = ld_sequence_open(&story->options, compiler, NULL, &story->error));
    uint32_t running = take_step(story, sequence, 0, 1);
    uint32_t first = story->answer.token;
    uint32_t length = 1;
    for (; running > 0 && length < STEPS; length++) {
        running = take_step(story, sequence, length, running);
    }
    if (story->options.beams == NULL) {
        revisit(story, sequence, length, first);
    }
    ld_answer_free(&story->answer);
    ld_sequence_free(sequence);
    ld_workspace_free(&story->workspace);
    ld_compiler_free(compiler);
    ld_vocabulary_release(story->options.vocabulary);
    story->calm_digest = story->calm_digest == 0 ? story->digest : story->calm_digest;
    assert_int_equal(story->digest, story->calm_digest);
}

static struct ld_sequence_options usual_options(void) {
    struct ld_sequence_options options = {.parameters = ld_parameters_default()};
    options.parameters.logprobs_at = LD_LOGPROBS_RAW;
    options.parameters.top_logprobs = 2;
    options.parameters.frequency_penalty = 0.1;
    return options;
}

static void sweep_constraint(struct ld_constraint_source source) {
    struct story story = {.options = usual_options()};
    story.options.source = &source;
    sweep_allocations(generate, &story);
}

static void sweep_text(enum ld_language_kind kind, const char *text) {
    sweep_constraint(
        (struct ld_constraint_source){.language = {.kind = kind, .text = ld_bytes_of(text)}});
}

static void bans_and_stops_survive_each_failure(void **state) {
    (void)state;
    struct story story = {.options = usual_options()};
    story.options.prompt = (struct ld_token_list){(const uint32_t[]){1, 2, 3}, 3};
    story.options.bad_words = &(struct ld_token_list){(const uint32_t[]){3, 4}, 2};
    story.options.banned_strings = &(struct ld_bytes)TEXT("a{");
    story.options.stop_strings = &(struct ld_bytes)TEXT("ab>");
    story.options.bad_word_count = story.options.banned_string_count = 1;
    story.options.stop_string_count = 1;
    story.options.stop_tokens = (struct ld_token_list){(const uint32_t[]){15}, 1};
    story.options.min_tokens = 4;
    sweep_allocations(generate, &story);
}

static void must_finish_survives_each_failure(void **state) {
    (void)state;
    const struct ld_constraint_source sources[] = {
        {.language = {LD_LANGUAGE_GRAMMAR,
                      .text = TEXT("root ::= root \",\" [ab]+ | \"(\" root? \")\"")}},
        {.language = {LD_LANGUAGE_JSON_SCHEMA,
                      .text =
                          TEXT("{\"type\": \"array\", \"minItems\": 2, \"uniqueItems\": true}")}},
        {{LD_LANGUAGE_JSON_SCHEMA, .text = TEXT("{\"type\": \"object\", \"required\": [\"ab\"]}")},
         {.end = TEXT("<t>")}},
    };
    for (size_t i = 0; i < LD_COUNT_OF(sources); i++) {
        struct story story = {.options = usual_options()};
        story.options.source = &sources[i];
        story.options.max_tokens = STEPS;
        story.options.must_finish = true;
        sweep_allocations(generate, &story);
    }
}

static void a_regex_survives_each_failure(void **state) {
    (void)state;
    sweep_text(LD_LANGUAGE_REGEX, "(a|b)*a\\w{3,20}(,[^>]+)?");
}

static void a_grammar_survives_each_failure(void **state) {
    (void)state;
    sweep_text(LD_LANGUAGE_GRAMMAR, "root ::= \"((\" list \"))\"\nlist ::= list \",\" item | item\n"
                                    "item ::= [ab1]{1,3} | \"(\" list \")\"");
}

static void a_lark_grammar_survives_each_failure(void **state) {
    (void)state;
    const char *text = "start: (NAME \",\" | line)~3 %json {\"type\": \"array\"} <[^1]>\n"
                       "NAME: /[ab]+/ & ~\"b\"i\nline[stop=\">\", max_tokens=2]: \"(\" \"1\"*\n"
                       "%ignore \" \" | /#.*/";
    sweep_constraint((struct ld_constraint_source){
        .language = {LD_LANGUAGE_GRAMMAR, .text = ld_bytes_of(text), .is_lark = true}});
}

static void a_schema_survives_each_failure(void **state) {
    (void)state;
    sweep_text(
        LD_LANGUAGE_JSON_SCHEMA,
        "{\"type\":\"object\",\"required\":[\"a\"],\"properties\":{\"a\":{\"oneOf\":["
        "{\"type\":\"string\",\"pattern\":\"^a\",\"maxLength\":3},"
        "{\"type\":\"integer\",\"minimum\":1},"
        "{\"type\":\"array\",\"items\":{\"$ref\":\"#\"}}]}},\"not\":{\"required\":[\"b\"]}}");
}

static void tags_after_reasoning_survive_each_failure(void **state) {
    (void)state;
    const struct ld_bytes choices[] = {TEXT("ab"), TEXT("a1")};
    struct ld_tag tag = {TEXT("<t>"),
                         {.kind = LD_LANGUAGE_CHOICE, .strings = choices, .string_count = 2},
                         .end = TEXT(")")};
    sweep_constraint((struct ld_constraint_source){
        .language = {.kind = LD_LANGUAGE_TAGS, .tags = {&tag, 1, .at_least_one = true}},
        .reasoning = {.end = TEXT("]>"), .has_budget = true, .budget = 2}});
}

static void a_composition_survives_each_failure(void **state) {
    (void)state;
    const struct ld_bytes sought = TEXT("]>");
    const struct ld_node nodes[] = {
        {LD_NODE_LITERAL, .text = TEXT("a"), .name = TEXT("letter")},
        {LD_NODE_TOKENS, .strings = &(struct ld_bytes)TEXT("1"), .string_count = 1,
         .is_complement = true},
        {LD_NODE_TEXT, .strings = &sought, .string_count = 1, .has_max = true, .max = 2},
        {LD_NODE_ONE_OF, .children = (uint32_t[]){0, 0, 0, 0, 0, 1, 2}, .child_count = 7,
         .name = TEXT("any")},
        {LD_NODE_REPEAT, .children = (uint32_t[]){3}, .child_count = 1, .has_budget = true,
         .budget = 9},
    };
    sweep_constraint((struct ld_constraint_source){
        .language = {LD_LANGUAGE_COMPOSITION, .nodes = nodes, .node_count = LD_COUNT_OF(nodes)}});
}

static void a_beam_search_survives_each_failure(void **state) {
    (void)state;
    struct story story = {.options = usual_options()};
    story.options.beams = &(struct ld_beam_options){.settings = {.width = BEAMS}};
    story.options.source = &(struct ld_constraint_source){
        .language = {.kind = LD_LANGUAGE_REGEX, .text = TEXT("[ab1]{2,5}")}};
    sweep_allocations(generate, &story);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bans_and_stops_survive_each_failure),
        cmocka_unit_test(must_finish_survives_each_failure),
        cmocka_unit_test(a_regex_survives_each_failure),
        cmocka_unit_test(a_grammar_survives_each_failure),
        cmocka_unit_test(a_lark_grammar_survives_each_failure),
        cmocka_unit_test(a_schema_survives_each_failure),
        cmocka_unit_test(tags_after_reasoning_survive_each_failure),
        cmocka_unit_test(a_composition_survives_each_failure),
        cmocka_unit_test(a_beam_search_survives_each_failure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
