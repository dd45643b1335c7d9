/* Random compositions over a tiny alphabet, against a statement of the rules that tries every way
 * of cutting the text. X and Y are special tokens, each spelt by its letter. */
#include "base/array.h"
#include "tests/mask/fixture.h"

enum {
    MOST_NODES = 400,
    MOST_CHILDREN = 7,
    STEPS = 7,
    LONGEST_PIECE = 3,
    TEXT_SIZE = STEPS * LONGEST_PIECE + LONGEST_PIECE + 1,
    MOST_MARKS = 63,
    NEVER = 1000,
    ROUNDS = 1200,
};

struct design {
    struct ld_node nodes[MOST_NODES];
    uint32_t count;
    struct ld_arena arena;
    uint64_t *seed;
    uint32_t vocabulary_size;
};

struct mark {
    uint8_t name; /* 0 where a part closes */
    size_t offset;
};

struct output {
    const struct design *design;
    uint8_t text[TEXT_SIZE];
    uint32_t token_at[TEXT_SIZE]; /* the token that starts there, or 0 */
    size_t size;
    struct mark marks[MOST_MARKS];
    size_t mark_count;
    bool checks_marks;
    bool can_go_on; /* some reading has run off the end of the text */
};

/* Bit m of entry p: a reading has come to position p, past m marks. */
struct places {
    uint64_t at[TEXT_SIZE];
};

struct place {
    size_t position;
    size_t marks;
    size_t spent_at; /* the position from which it is hurried */
};

static bool is_special(uint8_t letter) {
    return letter == 'X' || letter == 'Y';
}

static bool is_nullable(const struct design *design, uint32_t index) {
    const struct ld_node *node = &design->nodes[index];
    size_t count = 0;
    for (size_t i = 0; i < node->child_count; i++) {
        count += is_nullable(design, node->children[i]);
    }
    switch (node->kind) {
    case LD_NODE_LANGUAGE:
        return node->language.text.data[node->language.text.size - 1] == '*';
    case LD_NODE_LITERAL:
        return node->text.size == 0;
    case LD_NODE_TOKENS:
        return false;
    case LD_NODE_ONE_OF:
        return count > 0;
    case LD_NODE_REPEAT:
        return node->min == 0 || count > 0;
    case LD_NODE_DISPATCH:
        return !node->is_required;
    default:
        return count == node->child_count;
    }
}

static size_t spent_at(const struct output *output, const struct ld_node *node, struct place from) {
    size_t position = from.position;
    for (uint32_t tokens = 0; node->has_budget && tokens < node->budget; tokens++) {
        do {
            position++;
        } while (position < output->size && output->token_at[position] == 0);
    }
    return node->has_budget && position < from.spent_at ? position : from.spent_at;
}

/* Moves past the mark that opens or closes the node, if that is the next one. */
static bool pass_mark(const struct output *output, const struct ld_node *node, bool opens,
                      struct place *place) {
    if (!output->checks_marks || node->name.size == 0) {
        return true;
    }
    size_t offset = 0;
    for (size_t i = 0; i < place->position; i++) {
        offset += !is_special(output->text[i]);
    }
    const struct mark *mark = &output->marks[place->marks];
    return place->marks++ < output->mark_count && mark->offset == offset &&
           mark->name == (opens ? node->name.data[0] : 0);
}

static void add(struct places *places, struct place place) {
    places->at[place.position] |= UINT64_C(1) << place.marks;
}

/* Takes out the earliest. */
static bool take(struct places *places, struct place *place) {
    for (size_t position = 0; position < TEXT_SIZE; position++) {
        if (places->at[position] != 0) {
            place->position = position;
            place->marks = (size_t)__builtin_ctzll(places->at[position]);
            places->at[position] &= places->at[position] - 1;
            return true;
        }
    }
    return false;
}

/* The longest of the strings, or of their starts, that the text ends with between two positions. */
static size_t overlap(const struct output *output, size_t start, size_t end,
                      const struct ld_node *node, bool is_whole) {
    size_t longest = 0;
    for (size_t i = 0; i < node->string_count; i++) {
        struct ld_bytes string = node->strings[i];
        for (size_t size = is_whole ? string.size : 1; size <= string.size && size <= end - start;
             size++) {
            bool ends_so = memcmp(output->text + end - size, string.data, size) == 0;
            longest = ends_so && size > longest ? size : longest;
        }
    }
    return longest;
}

static void read_node(struct output *output, uint32_t index, struct place from,
                      struct places *ends);

/* The regexes are a class, then "+" or "*". */
static bool takes_letter(const struct output *output, const struct ld_node *node, size_t start,
                         size_t end) {
    uint8_t letter = output->text[end - 1];
    if (node->kind == LD_NODE_LANGUAGE) {
        return memchr(node->language.text.data, letter, node->language.text.size) != NULL;
    }
    size_t characters = 0;
    for (size_t i = start; i < end; i++) {
        characters += !is_special(output->text[i]);
    }
    return (node->any_special || !is_special(letter)) &&
           (!node->has_max || characters <= node->max) &&
           overlap(output, start, end, node, true) == 0;
}

static void read_run(struct output *output, uint32_t index, struct place place,
                     struct places *ends) {
    const struct ld_node *node = &output->design->nodes[index];
    for (size_t start = place.position;; place.position++) {
        if (place.position > start || is_nullable(output->design, index)) {
            add(ends, place);
            if (place.position >= place.spent_at) {
                return;
            }
        }
        output->can_go_on |= place.position == output->size;
        if (place.position == output->size ||
            !takes_letter(output, node, start, place.position + 1)) {
            return;
        }
    }
}

static void read_literal(struct output *output, struct ld_bytes text, struct place place,
                         struct places *ends) {
    size_t left = output->size - place.position;
    size_t shared = left < text.size ? left : text.size;
    if (memcmp(output->text + place.position, text.data, shared) != 0) {
        return;
    }
    output->can_go_on |= shared < text.size;
    place.position += shared;
    if (shared == text.size) {
        add(ends, place);
    }
}

static void read_token(struct output *output, const struct ld_node *node, struct place place,
                       struct places *ends) {
    output->can_go_on |= place.position == output->size;
    uint32_t token = place.position < output->size ? output->token_at[place.position] : 0;
    bool is_listed = token == node->ids[0] || token == node->ids[1];
    bool is_usual = node->any_special || !is_special(output->text[place.position]);
    if (token != 0 && (node->is_complement ? is_usual && !is_listed : is_listed)) {
        do {
            place.position++;
        } while (place.position < output->size && output->token_at[place.position] == 0);
        add(ends, place);
    }
}

static void read_sequence(struct output *output, const struct ld_node *node, struct place place,
                          struct places *ends) {
    struct places reached = {0};
    add(&reached, place);
    for (size_t i = 0; i < node->child_count; i++) {
        struct places next = {0};
        while (take(&reached, &place)) {
            read_node(output, node->children[i], place, &next);
        }
        reached = next;
    }
    *ends = reached;
}

static void read_repeat(struct output *output, const struct ld_node *node, struct place place,
                        struct places *ends) {
    uint32_t min = is_nullable(output->design, node->children[0]) ? 0 : node->min;
    struct places reached = {0};
    add(&reached, place);
    for (uint32_t done = 0, alive = 1; alive > 0; done++) {
        struct places next = {0};
        for (alive = 0; take(&reached, &place); alive++) {
            if (done >= min) {
                add(ends, place);
            }
            struct places round = {0};
            if (done < min ||
                ((!node->has_max || done < node->max) && place.position < place.spent_at)) {
                read_node(output, node->children[0], place, &round);
            }
            for (size_t position = place.position + 1; position < TEXT_SIZE; position++) {
                next.at[position] |= round.at[position];
            }
        }
        reached = next;
    }
}

/* Reads one stretch of a dispatch's text, and the part that it triggers. */
static void read_round(struct output *output, const struct ld_node *node, struct place from,
                       bool may_end, struct places *ends, struct places *triggered) {
    const struct ld_node *text = &output->design->nodes[node->children[0]];
    size_t text_spent_at = spent_at(output, text, from);
    if (!pass_mark(output, text, true, &from)) {
        return;
    }
    for (size_t end = from.position; end <= output->size; end++) {
        size_t fired = overlap(output, from.position, end, node, true);
        size_t begun = overlap(output, from.position, end, node, false);
        bool is_stray = end > from.position && is_special(output->text[end - 1]) && begun == 0 &&
                        !text->any_special;
        if (fired == 0 && (is_stray || overlap(output, from.position, end, text, true) > 0)) {
            return;
        }
        struct place place = {end, from.marks, from.spent_at};
        if (fired == 0 && may_end && pass_mark(output, text, false, &place)) {
            add(ends, place);
        }
        if (fired > 0 || end >= text_spent_at) {
            place = (struct place){end - (fired > 0 ? fired : begun), from.marks, from.spent_at};
            if ((fired > 0 || !may_end || end < from.spent_at) &&
                pass_mark(output, text, false, &place)) {
                read_node(output, node->children[1], place, triggered);
            }
            return;
        }
    }
    output->can_go_on = true;
}

static void read_dispatch(struct output *output, const struct ld_node *node, struct place place,
                          struct places *ends) {
    struct places triggered = {0};
    read_round(output, node, place, !node->is_required, ends, &triggered);
    while (take(&triggered, &place)) {
        if (node->loops) {
            read_round(output, node, place, true, ends, &triggered);
        } else {
            add(ends, place);
        }
    }
}

static void read_kind(struct output *output, uint32_t index, struct place from,
                      struct places *ends) {
    const struct ld_node *node = &output->design->nodes[index];
    switch (node->kind) {
    case LD_NODE_LITERAL:
        read_literal(output, node->text, from, ends);
        break;
    case LD_NODE_TOKENS:
        read_token(output, node, from, ends);
        break;
    case LD_NODE_SEQUENCE:
        read_sequence(output, node, from, ends);
        break;
    case LD_NODE_ONE_OF:
        for (size_t i = 0; i < node->child_count; i++) {
            read_node(output, node->children[i], from, ends);
        }
        break;
    case LD_NODE_REPEAT:
        read_repeat(output, node, from, ends);
        break;
    case LD_NODE_DISPATCH:
        read_dispatch(output, node, from, ends);
        break;
    default:
        read_run(output, index, from, ends);
    }
}

static void read_node(struct output *output, uint32_t index, struct place from,
                      struct places *ends) {
    const struct ld_node *node = &output->design->nodes[index];
    from.spent_at = spent_at(output, node, from);
    bool is_left_out = from.position >= from.spent_at && is_nullable(output->design, index);
    bool could_go_on = output->can_go_on;
    struct places inner = {0};
    if (pass_mark(output, node, true, &from)) {
        read_kind(output, index, from, &inner);
    }
    output->can_go_on = is_left_out ? could_go_on : output->can_go_on;
    for (struct place end = from; take(&inner, &end);) {
        if ((!is_left_out || end.position == from.position) &&
            pass_mark(output, node, false, &end)) {
            add(ends, end);
        }
    }
}

static bool is_match(struct output *output) {
    struct places ends = {0};
    output->can_go_on = false;
    read_node(output, output->design->count - 1, (struct place){.spent_at = NEVER}, &ends);
    return ends.at[output->size] >> (output->checks_marks ? output->mark_count : 0) & 1;
}

static uint32_t below(struct design *design, uint32_t bound) {
    return random_below(design->seed, bound);
}

static struct ld_bytes random_word(struct design *design, uint32_t shortest) {
    size_t size = shortest + below(design, 4 - shortest);
    uint8_t *word = ld_arena_allocate(&design->arena, size + 1, 1);
    for (size_t i = 0; i < size; i++) {
        word[i] = (uint8_t) "aaabbbccX"[below(design, 9)];
    }
    return (struct ld_bytes){word, size};
}

static void add_words(struct design *design, struct ld_node *node, size_t count) {
    struct ld_bytes *words = LD_ARENA_NEW(&design->arena, struct ld_bytes, count);
    for (size_t i = 0; i < count; i++) {
        words[i] = random_word(design, 1);
    }
    node->strings = words;
    node->string_count = count;
}

static uint32_t add_node(struct design *design, struct ld_node node, bool may_have_budget) {
    node.children =
        ld_arena_copy(&design->arena, node.children, node.child_count, sizeof(uint32_t));
    node.name = (struct ld_bytes){(const uint8_t *)"pq" + below(design, 2), below(design, 3) == 0};
    node.has_budget = may_have_budget && below(design, 6) == 0;
    node.budget = below(design, 4);
    assert_true(design->count < MOST_NODES);
    design->nodes[design->count] = node;
    return design->count++;
}

static uint32_t random_text(struct design *design, bool may_be_counted) {
    struct ld_node node = {LD_NODE_TEXT, .max = below(design, 5)};
    node.any_special = below(design, 3) == 0;
    node.has_max = may_be_counted && below(design, 3) == 0;
    add_words(design, &node, below(design, 3));
    return add_node(design, node, true);
}

static uint32_t random_leaf(struct design *design) {
    static const char *const patterns[] = {"[ab]+", "[bc]*", "[a]*", "[abc]+"};
    struct ld_node node = {LD_NODE_LITERAL, .text = random_word(design, 0)};
    uint32_t kind = below(design, 6);
    if (kind == 0) {
        return random_text(design, true);
    }
    if (kind == 1) {
        node = (struct ld_node){
            LD_NODE_LANGUAGE,
            .language = source_of(LD_LANGUAGE_REGEX, patterns[below(design, 4)]).language};
    } else if (kind == 2) {
        uint32_t ids[] = {1 + below(design, 5), 0};
        ids[1] = 1 + below(design, design->vocabulary_size - 1);
        node = (struct ld_node){LD_NODE_TOKENS,
                                .ids = ld_arena_copy(&design->arena, ids, 2, sizeof *ids),
                                .id_count = 2};
        node.is_complement = below(design, 2);
        node.any_special = below(design, 2);
    }
    return add_node(design, node, true);
}

static uint32_t random_node(struct design *design, uint32_t depth);

/* One of the node's strings and then anything, as a tag is. */
static uint32_t random_tags(struct design *design, const struct ld_node *node, uint32_t depth) {
    uint32_t tags[MOST_CHILDREN];
    for (size_t i = 0; i < node->string_count; i++) {
        uint32_t parts[] = {
            add_node(design, (struct ld_node){LD_NODE_LITERAL, .text = node->strings[i]}, false),
            0};
        parts[1] = random_node(design, depth);
        tags[i] = add_node(
            design, (struct ld_node){LD_NODE_SEQUENCE, .children = parts, .child_count = 2}, false);
    }
    return add_node(
        design,
        (struct ld_node){LD_NODE_ONE_OF, .children = tags, .child_count = node->string_count},
        false);
}

static uint32_t random_node(struct design *design, uint32_t depth) {
    static const enum ld_node_kind kinds[] = {LD_NODE_SEQUENCE, LD_NODE_SEQUENCE, LD_NODE_ONE_OF,
                                              LD_NODE_REPEAT, LD_NODE_DISPATCH};
    if (depth == 0 || below(design, 6) == 0) {
        return design->count > 0 && below(design, 8) == 0 ? below(design, design->count)
                                                          : random_leaf(design);
    }
    uint32_t children[MOST_CHILDREN];
    struct ld_node node = {kinds[below(design, LD_COUNT_OF(kinds))], .children = children};
    if (node.kind == LD_NODE_ONE_OF && below(design, 3) == 0) {
        add_words(design, &node, MOST_CHILDREN);
        return random_tags(design, &node, 0);
    }
    if (node.kind == LD_NODE_DISPATCH) {
        add_words(design, &node, 1 + below(design, 2));
        node.is_required = below(design, 2);
        node.loops = below(design, 2);
        children[node.child_count++] = random_text(design, false);
        children[node.child_count++] = random_tags(design, &node, depth - 1);
        return add_node(design, node, true);
    }
    node.min = below(design, 3);
    node.max = node.min + below(design, 3);
    node.has_max = below(design, 2);
    for (size_t count = node.kind == LD_NODE_REPEAT ? 1 : 2 + below(design, 2); count > 0;
         count--) {
        children[node.child_count++] = random_node(design, depth - 1);
    }
    return add_node(design, node, true);
}

static void push_token(const struct fixture *fixture, struct output *output, uint32_t token) {
    struct ld_bytes piece = ld_vocabulary_piece(fixture->vocabulary, token);
    for (size_t i = 0; i < piece.size; i++) {
        output->token_at[output->size] = i == 0 ? token : 0;
        output->text[output->size++] = piece.data[i];
    }
}

static size_t text_size(const struct output *output) {
    size_t size = 0;
    for (size_t i = 0; i < output->size; i++) {
        size += !is_special(output->text[i]);
    }
    return size;
}

/* No mark may fall in text that has been released. */
static void note_marks(struct output *output, const struct ld_reading *reading, uint32_t thread,
                       size_t released) {
    for (size_t i = 0; i < reading->mark_count && output->mark_count < MOST_MARKS; i++) {
        struct ld_mark mark = reading->marks[i];
        if (mark.thread == thread) {
            assert_true(text_size(output) >= released + mark.age);
            output->marks[output->mark_count++] = (struct mark){
                mark.name == NULL ? 0 : mark.name->data[0], text_size(output) - mark.age};
        }
    }
}

/* If the output ended here, its marks would be those of some reading. Returns whether it had any.
 */
static bool check_marks(struct output output, const struct ld_reading *reading, size_t released) {
    note_marks(&output, reading, reading->final_thread, released);
    output.checks_marks = true;
    assert_true(output.mark_count == MOST_MARKS || is_match(&output));
    return output.mark_count > 0;
}

/* Returns a random token of the mask, or 0 if it is empty. */
static uint32_t check_mask(const struct fixture *fixture, struct ld_matcher *matcher,
                           const struct output *output, uint64_t *seed) {
    assert_mask_is_exact(fixture, matcher);
    uint32_t allowed[64];
    uint32_t count = 0;
    for (uint32_t token = 1; token < ld_vocabulary_size(fixture->vocabulary); token++) {
        struct output longer = *output;
        push_token(fixture, &longer, token);
        bool is_alive = is_match(&longer) || longer.can_go_on;
        assert_int_equal(mask_has(mask_of(matcher), token), is_alive);
        allowed[count] = token;
        count += is_alive;
    }
    assert_true(count > 0 || ld_matcher_is_match(matcher));
    /* Short tokens have the low ids, and reach more states. */
    return count == 0 ? 0
                      : allowed[random_below(seed, count > 5 && random_below(seed, 2) ? 5 : count)];
}

/* Returns how many matches with marks it met. */
static size_t check_walk(const struct fixture *fixture, struct ld_constraint *constraint,
                         const struct design *design) {
    struct ld_matcher *matcher = ld_matcher_new(constraint);
    struct output output = {.design = design};
    size_t released = 0;
    size_t marked = 0;
    for (uint32_t step = 0; step < STEPS; step++) {
        const struct ld_reading *reading = ld_matcher_reading(matcher);
        if (reading != NULL) {
            note_marks(&output, reading, LD_SETTLED, released);
            released = text_size(&output) > released + reading->held
                           ? text_size(&output) - reading->held
                           : released;
        }
        assert_int_equal(ld_matcher_is_match(matcher), is_match(&output));
        marked += reading != NULL && ld_matcher_is_match(matcher) &&
                  check_marks(output, reading, released);
        uint32_t token = check_mask(fixture, matcher, &output, design->seed);
        if (token == 0) {
            break;
        }
        push_token(fixture, &output, token);
        assert_true(ld_matcher_accept(matcher, token, &(struct ld_error){0}));
    }
    ld_matcher_free(matcher);
    return marked;
}

static void masks_matches_and_parts_follow_the_definition(void **state) {
    (void)state;
    struct fixture fixture = fixture_open(tiny_vocabulary(LONGEST_PIECE), NULL);
    static struct design design;
    size_t marked = 0;
    for (uint64_t seed = 0, round = 0; round < ROUNDS; round++) {
        design = (struct design){.seed = &seed,
                                 .vocabulary_size = ld_vocabulary_size(fixture.vocabulary)};
        random_node(&design, 3);
        struct ld_constraint_source source = {.language = {LD_LANGUAGE_COMPOSITION,
                                                           .nodes = design.nodes,
                                                           .node_count = design.count}};
        struct ld_error error;
        struct ld_constraint *constraint =
            ld_compile(fixture.compiler, fixture.vocabulary, &source, NULL, &error);
        if (constraint == NULL) {
            assert_non_null(strstr(error.message, "each holds something that the text excludes"));
        } else {
            marked += check_walk(&fixture, constraint, &design);
        }
        ld_constraint_release(constraint);
        ld_arena_free(&design.arena);
    }
    assert_true(marked > ROUNDS);
    fixture_close(&fixture);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(masks_matches_and_parts_follow_the_definition),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
