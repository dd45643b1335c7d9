/* Which tokens stay inside a string depends on the string alone, so that set is shared by all
 * schemas. So is the trie of what the others have after the closing quote, and only that small trie
 * is walked, from the string's continuation.
 *
 * A name is first taken for such a string, of its term. That is right except along the texts of
 * properties and of names already seen, which are then put right token by token. */
#include "mask/json/tokens/text.h"

#include "base/bitset.h"
#include "mask/json/branches.h"
#include "mask/json/name.h"
#include "mask/json/string.h"
#include "mask/json/tokens/inside.h"
#include "mask/json/tokens/names.h"

/* A few strings of a union are each likely to be in the cache. Many are quicker as one. */
enum {
    MOST_STRINGS_APART = 4
};

struct text_job {
    struct ld_json_machine *machine;
    struct ld_mask_builder *builder;
    const struct ld_group_source *source;
    bool is_opening; /* the source is LD_GROUP_QUOTED, as opposed to every token */
    uint32_t room;   /* for whitespace before an opening quote */
    ld_term *united; /* if not NULL, strings without lengths join it, to be added as one */
};

static void walk_from(const struct text_job *job, const struct ld_trie *trie, uint32_t node,
                      ld_state state) {
    ld_mask_walk_from(job->builder, trie, node, &job->machine->recogniser, state);
}

static void walk_source(const struct text_job *job, ld_state state) {
    for (size_t i = 0; i < job->source->starts.count; i++) {
        walk_from(job, job->source->trie, job->source->starts.items[i].node, state);
    }
}

/* The part of the source in which a string can end. It has the same starts. */
static const struct ld_trie *closing_trie(const struct text_job *job) {
    return job->is_opening ? job->source->trie : ld_mask_containing(job->builder, '"');
}

/* ---- What is shared. `string` is the state without a continuation. ---- */

static struct ld_key key_of(const struct text_job *job, ld_state string) {
    struct ld_json_machine *machine = job->machine;
    struct ld_strings rest = ld_string_rest(machine, ld_spelling_whole(machine, string));
    struct ld_term_hash term = ld_term_hash(machine->pool, rest.term);
    uint64_t words[] = {LD_JSON_KEY_STRING,
                        term.low,
                        term.high,
                        (uint64_t)rest.min_length << 32 | rest.max_length,
                        ld_json_phase(string) == LD_PHASE_PARTIAL ? 1 + string / (1ULL << 32) : 0,
                        job->is_opening ? 1 + job->source->starts.count : 0};
    return ld_key_of(words, sizeof words);
}

/* The room stands where a continuation would. */
static void fill_opening(struct ld_recogniser *recogniser, ld_state string_and_room,
                         struct ld_mask_builder *builder) {
    struct ld_group_source source =
        ld_group_source(builder, LD_GROUP_QUOTED, ld_json_extra(string_and_room));
    struct text_job job = {(struct ld_json_machine *)recogniser, builder, .source = &source};
    walk_source(&job, ld_json_with_extra(string_and_room, 0));
    free(source.starts.items);
}

static void add_inside(const struct text_job *job, ld_state string, struct ld_key key) {
    struct ld_recogniser *recogniser = &job->machine->recogniser;
    if (job->is_opening) {
        ld_mask_add_shared(job->builder, key, recogniser, ld_json_with_extra(string, job->room),
                           fill_opening);
    } else {
        ld_mask_add_shared(job->builder, key, recogniser, string, ld_inside_fill);
    }
}

/* Such a string is judged by its own first match, and so is not united with others. */
static bool has_octet_limit(const struct ld_json_machine *machine, ld_state string) {
    return ld_term_has_octet_limit(machine->pool, ld_string_rest(machine, string).term);
}

static void add_or_unite_inside(const struct text_job *job, ld_state string, struct ld_key key) {
    if (job->united != NULL && ld_json_phase(string) == LD_PHASE_STRING &&
        !has_octet_limit(job->machine, string)) {
        ld_term term = ld_string_rest(job->machine, string).term;
        *job->united = ld_term_or(job->machine->pool, *job->united, term);
    } else {
        add_inside(job, string, key);
    }
}

struct closers {
    const struct text_job *job;
    ld_state string; /* with LD_JSON_END for its continuation */
    bool of_name;    /* leaves out those that need the name's text: see add_name */
    enum ld_token_group left_out;
    const struct ld_trie *trie;
    ld_spellings *list;
    ld_ids below;
};

static void list_rests(struct closers *closers, struct ld_start quote) {
    struct ld_mask_builder *builder = closers->job->builder;
    closers->below.count = 0;
    ld_mask_list_subtree(builder, closers->trie, quote.node, &closers->below);
    for (size_t i = 0; i < closers->below.count; i++) {
        struct ld_spelling rest =
            ld_index_spelling(ld_mask_index(builder), closers->below.items[i]);
        rest.data += quote.depth;
        rest.size -= quote.depth;
        bool can_follow = rest.size == 0 || ld_json_is_whitespace(rest.data[0]) ||
                          ld_byte_is_among(rest.data[0], ",:]}");
        if (can_follow &&
            !(closers->of_name &&
              ld_reaches_next_name((struct ld_bytes){rest.data, rest.size}, closers->left_out))) {
            ld_meter_allocated(ld_mask_meter(builder), LD_ARRAY_PUSH(closers->list, rest));
        }
    }
}

/* Like every walk here, it recurses once for each byte of a token. */
static void find_closers(struct closers *closers, struct ld_start at, ld_state state,
                         bool is_first) {
    struct ld_json_machine *machine = closers->job->machine;
    const struct ld_trie *trie = closers->trie;
    struct ld_byte_set bytes = {0};
    ld_json_next_bytes(machine, state, &bytes);
    uint32_t end = trie->nodes[at.node + 1].first_child;
    for (uint32_t child = trie->nodes[at.node].first_child; child < end; child++) {
        if (!ld_bitset_has(bytes.bits, trie->bytes[child]) ||
            !ld_meter_work(ld_json_meter(machine), 1)) {
            continue;
        }
        ld_state next = ld_json_step(machine, state, trie->bytes[child]);
        struct ld_start below = {child, at.depth + 1};
        if (next != LD_JSON_END && next != LD_DEAD) {
            find_closers(closers, below, next, false);
        } else if (next == LD_JSON_END && !(is_first && closers->of_name)) {
            list_rests(closers, below);
        }
    }
}

static void list_closers(struct ld_mask_builder *builder, const void *context, ld_spellings *list) {
    (void)builder;
    struct closers closers = *(const struct closers *)context;
    const struct text_job *job = closers.job;
    ld_state whole = ld_spelling_whole(job->machine, closers.string);
    ld_state string =
        ld_spelling_like(job->machine, ld_json_with_extra(whole, LD_JSON_END), closers.string);
    closers.trie = closing_trie(job);
    closers.list = list;
    for (size_t i = 0; i < job->source->starts.count; i++) {
        find_closers(&closers, job->source->starts.items[i], string, true);
    }
    free(closers.below.items);
}

static void add_closers(const struct text_job *job, struct closers closers, struct ld_key key,
                        ld_continuation continuation) {
    key.words[0] += closers.of_name ? closers.left_out : 0;
    walk_from(job, ld_mask_shared_trie(job->builder, key, list_closers, &closers), LD_TRIE_ROOT,
              continuation);
}

/* The state of a string, inside the same unfinished character as `state`, and with its lengths cut
 * down to what a token can tell apart. */
static ld_state nearby(const struct text_job *job, struct ld_strings rest, ld_state state) {
    rest = ld_inside_nearby(job->machine, rest, ld_mask_longest_piece(job->builder));
    return ld_spelling_like(job->machine, ld_string_start(job->machine, &rest), state);
}

static void add_string(const struct text_job *job, ld_state state) {
    if (state == LD_DEAD) {
        return;
    }
    ld_state whole = ld_spelling_whole(job->machine, state);
    ld_state string = nearby(job, ld_string_rest(job->machine, whole), state);
    if (string != LD_DEAD) {
        struct ld_key key = key_of(job, string);
        add_or_unite_inside(job, string, key);
        add_closers(job, (struct closers){job, .string = string}, key, ld_json_extra(whole));
    }
}

/* ---- Names ---- */

static void add_tokens_that_close_at_once(const struct text_job *job, ld_state name) {
    const struct ld_trie *trie = job->source->trie;
    for (size_t i = 0; i < job->source->starts.count; i++) {
        uint32_t quote = ld_trie_child(trie, job->source->starts.items[i].node, '"');
        if (quote != LD_TRIE_ROOT) {
            walk_from(job, trie, quote, ld_json_step(job->machine, name, '"'));
        }
    }
}

/* Two kinds of token are left out of the shared closers and walked from the true state:
 * those that close the name at once, as it may well be a property, and those that go on into the
 * next name, which must differ from it. Where names are free text, no output has enough of them
 * to use up a brief start. The second kind is for the caller to walk, once for all its names: this
 * returns the bit of its group. */
static uint32_t add_name(const struct text_job *job, ld_state name) {
    struct ld_json_machine *machine = job->machine;
    const struct ld_name_cursor *cursor = ld_json_record(machine, ld_spelling_whole(machine, name));
    ld_state string =
        nearby(job, (struct ld_strings){cursor->term, .max_length = LD_UNBOUNDED}, name);
    ld_continuation continuation = ld_name_after_any(machine, cursor->rules);
    if (continuation == LD_DEAD || string == LD_DEAD) {
        ld_names_walk(machine, job->source, name, job->builder);
        return 0;
    }
    struct ld_mask_mark mark = ld_mask_mark(job->builder);
    struct ld_key key = key_of(job, string);
    enum ld_token_group left_out =
        ld_term_is_free_text(machine->pool, cursor->rules->term, LD_BRIEF_START + 2)
            ? LD_GROUP_FAR_NAMES
            : LD_GROUP_TWO_NAMES;
    add_closers(job, (struct closers){job, string, true, .left_out = left_out}, key, continuation);
    struct ld_refused_tokens refused = {0};
    if (ld_name_is_known(cursor)) {
        refused =
            ld_names_correct(machine, job->source, closing_trie(job), name, string, job->builder);
    }
    if (refused.some_stay_inside) {
        add_inside(job, string, key);
    }
    ld_mask_take_back(job->builder, mark, &refused.tokens);
    free(refused.tokens.items);
    if (!refused.some_stay_inside) {
        add_or_unite_inside(job, string, key);
    }
    if (ld_json_phase(name) == LD_PHASE_NAME) {
        add_tokens_that_close_at_once(job, name);
    }
    return 1U << left_out;
}

/* ---- Any text ---- */

/* Whether so few tokens are allowed that a plain walk is quickest. */
static bool is_narrow(const struct ld_json_machine *machine, ld_state state) {
    ld_state whole = ld_spelling_whole(machine, state);
    if (whole != state && !ld_spelling_in_escape(state)) {
        return true;
    }
    if (ld_json_phase(whole) != LD_PHASE_NAME) {
        return ld_string_rest(machine, whole).listed;
    }
    const struct ld_name_cursor *cursor = ld_json_record(machine, whole);
    return cursor->term == LD_TERM_EMPTY || cursor->rules->listed;
}

/* Whether the states that a walk would pass are of no use once the text has ended. */
static bool is_new_for_each_item(const struct ld_json_machine *machine, ld_state state) {
    if (ld_json_phase(state) != LD_PHASE_NAME) {
        return false;
    }
    const struct ld_name_cursor *cursor = ld_json_record(machine, state);
    return cursor->term != LD_TERM_EMPTY;
}

/* Widens a string by another that differs from it only in its term. */
static bool absorb(struct ld_json_machine *machine, ld_state *string, ld_state other) {
    ld_state whole = ld_spelling_whole(machine, *string);
    ld_state other_whole = ld_spelling_whole(machine, other);
    struct ld_strings rest = ld_string_rest(machine, whole);
    struct ld_strings more = ld_string_rest(machine, other_whole);
    if (ld_json_extra(whole) != ld_json_extra(other_whole) || rest.min_length != more.min_length ||
        rest.max_length != more.max_length || has_octet_limit(machine, whole) ||
        has_octet_limit(machine, other_whole)) {
        return false;
    }
    rest.term = ld_term_or(machine->pool, rest.term, more.term);
    whole = ld_json_with_extra(ld_string_start(machine, &rest), ld_json_extra(whole));
    *string = ld_spelling_like(machine, whole, other);
    return true;
}

static void add_text(const struct text_job *job, ld_state state, ld_state outer) {
    struct ld_json_machine *machine = job->machine;
    struct ld_states members = ld_branches_of(machine, &state);
    size_t narrow = ld_branches_begin(machine);
    uint32_t left_out = 0;
    ld_state string = LD_DEAD; /* waits for others to absorb */
    for (size_t i = 0; i < members.count; i++) {
        ld_state member = members.states[i];
        if (is_narrow(machine, member)) {
            ld_branches_add(machine, member);
        } else if (ld_json_phase(ld_spelling_whole(machine, member)) == LD_PHASE_NAME) {
            left_out |= add_name(job, member);
        } else if (string == LD_DEAD || members.count <= MOST_STRINGS_APART ||
                   !absorb(machine, &string, member)) {
            add_string(job, string);
            string = member;
        }
    }
    add_string(job, string);
    ld_state rest = ld_branches_end(machine, narrow);
    for (; left_out != 0; left_out &= left_out - 1) {
        walk_from(job, ld_group_trie(job->builder, __builtin_ctz(left_out)), LD_TRIE_ROOT, outer);
    }
    if (is_new_for_each_item(machine, rest)) {
        ld_names_walk(machine, job->source, rest, job->builder);
    } else {
        walk_source(job, rest);
    }
}

/* Patterns that overlap split texts into parts, each of which would need a sweep of the tokens. */
static bool is_split(const struct ld_json_machine *machine, ld_state state) {
    struct ld_states members = ld_branches_of(machine, &state);
    for (size_t i = 0; members.count > 1 && i < members.count; i++) {
        ld_state member = ld_spelling_whole(machine, members.states[i]);
        const struct ld_name_cursor *cursor =
            ld_json_phase(member) == LD_PHASE_NAME ? ld_json_record(machine, member) : NULL;
        ld_term term = cursor != NULL ? cursor->term : ld_string_rest(machine, member).term;
        if (term != LD_TERM_EMPTY && !ld_term_is_plain(machine->pool, term)) {
            return true;
        }
    }
    return false;
}

void ld_text_add_tokens(struct ld_json_machine *machine, ld_state state,
                        struct ld_mask_builder *builder) {
    struct ld_start root = {.node = LD_TRIE_ROOT};
    struct ld_group_source all = {ld_mask_all(builder), {&root, .count = 1}};
    ld_term united = LD_TERM_EMPTY;
    struct text_job job = {machine, builder, &all,
                           .united = is_split(machine, state) ? &united : NULL};
    add_text(&job, state, state);
    if (united != LD_TERM_EMPTY) {
        ld_state string =
            nearby(&job, (struct ld_strings){united, .max_length = LD_UNBOUNDED}, LD_DEAD);
        add_inside(&job, string, key_of(&job, string));
    }
}

void ld_text_add_opening_tokens(struct ld_json_machine *machine, ld_state gap, uint32_t room,
                                struct ld_mask_builder *builder) {
    ld_state inside = ld_json_step(machine, gap, '"');
    if (inside != LD_DEAD) {
        struct ld_group_source source = ld_group_source(builder, LD_GROUP_QUOTED, room);
        add_text(&(struct text_job){machine, builder, &source, true, .room = room}, inside, gap);
        free(source.starts.items);
    }
}
