/* The loops that are too long for Python, over the public interface of the mask library.
 * engine.py loads this and mirrors its declarations. */
#include <stdlib.h>

#include "base/bitset.h"
#include "mask/matcher.h"
#include "tests/mask/probe.h"

enum verdict {
    MATCHED,
    UNMATCHED, /* a token was refused, or the text is not a whole match */
    DEAD_END,
    WRONG_MASK,
    FAILED,
};

struct engine {
    struct ld_vocabulary *vocabulary;
    struct ld_compiler *compiler;
    uint32_t byte_tokens[256];
    struct ld_error error;
};

/* The keys that a schema names, which no walk would spell by chance. The required come first. */
struct keys {
    const char *const *names;
    uint32_t count;
    uint32_t required_count;
};

struct engine *engine_open(const char *path, uint32_t end_token, uint32_t size, char *message);
const char *engine_message(const struct engine *engine);
struct ld_constraint *engine_compile(struct engine *engine, const char *schema, uint32_t key_order,
                                     bool compact);
void engine_release(struct ld_constraint *constraint);
enum verdict engine_follow(struct engine *engine, struct ld_constraint *constraint,
                           const uint32_t *tokens, uint32_t *count, uint32_t audit_every);
enum verdict engine_wander(struct engine *engine, struct ld_constraint *constraint, uint64_t seed,
                           struct keys keys, uint32_t *tokens, uint32_t *count);

/* `message` has room for LD_MESSAGE_SIZE bytes. The engine lasts as long as the process. */
struct engine *engine_open(const char *path, uint32_t end_token, uint32_t size, char *message) {
    static struct engine engine;
    struct ld_vocabulary_options options = {.end_tokens = {&end_token, 1}, .size = size};
    struct ld_constraint_limits limits = ld_constraint_limits_default();
    engine.vocabulary = ld_vocabulary_load(path, &options, &engine.error);
    engine.compiler = ld_compiler_new(&limits);
    if (engine.vocabulary == NULL ||
        (engine.compiler == NULL && !ld_out_of_memory(&engine.error))) {
        memcpy(message, engine.error.message, LD_MESSAGE_SIZE);
        return NULL;
    }
    for (uint32_t token = 0; token < size; token++) {
        struct ld_bytes piece = ld_vocabulary_piece(engine.vocabulary, token);
        if (piece.size == 1) {
            engine.byte_tokens[piece.data[0]] = token;
        }
    }
    return &engine;
}

const char *engine_message(const struct engine *engine) {
    return engine->error.message;
}

struct ld_constraint *engine_compile(struct engine *engine, const char *schema, uint32_t key_order,
                                     bool compact) {
    struct ld_constraint_source source = {
        .language = {.kind = LD_LANGUAGE_JSON_SCHEMA,
                     .text = ld_bytes_of(schema),
                     .json_style = {(enum ld_key_order)key_order, .compact = compact}}};
    return ld_compile(engine->compiler, engine->vocabulary, &source, NULL, &engine->error);
}

void engine_release(struct ld_constraint *constraint) {
    ld_constraint_release(constraint);
}

static int compare_ids(const void *a, const void *b) {
    uint32_t first = *(const uint32_t *)a;
    uint32_t second = *(const uint32_t *)b;
    return (first > second) - (first < second);
}

static bool allows(struct ld_mask mask, uint32_t token) {
    return mask.bits != NULL
               ? ld_bitset_has(mask.bits, token)
               : bsearch(&token, mask.ids, mask.count, sizeof token, compare_ids) != NULL;
}

/* ---- Following given tokens ---- */

/* Tries every text token's bytes against the mask. */
static enum verdict audit(struct engine *engine, struct ld_matcher *matcher, struct ld_mask mask) {
    struct ld_matcher *trial = ld_matcher_fork(matcher);
    enum verdict verdict = trial == NULL ? FAILED : MATCHED;
    for (uint32_t token = 0; token < ld_vocabulary_size(engine->vocabulary) && verdict == MATCHED;
         token++) {
        bool accepted = probe_accept(trial, token, &engine->error);
        if (accepted) {
            ld_matcher_rewind(trial, 1);
        }
        if (!accepted && engine->error.code != LD_TOKEN_REJECTED) {
            verdict = FAILED;
        } else if (accepted != allows(mask, token)) {
            ld_error_set(&engine->error, LD_OK, "the mask %s token %u, %s",
                         accepted ? "lacks" : "has", token,
                         ld_quote(ld_vocabulary_piece(engine->vocabulary, token)).text);
            verdict = WRONG_MASK;
        }
    }
    ld_matcher_free(trial);
    return verdict;
}

/* MATCHED when the token is accepted, and UNMATCHED when it is refused, by the mask too. */
static enum verdict take(struct engine *engine, struct ld_matcher *matcher, struct ld_mask mask,
                         uint32_t token) {
    bool allowed = allows(mask, token);
    bool accepted = ld_matcher_accept(matcher, token, &engine->error);
    if (!accepted && engine->error.code != LD_TOKEN_REJECTED) {
        return FAILED;
    }
    if (accepted != allowed) {
        ld_error_set(&engine->error, LD_OK, "the mask and the matcher differ on token %u", token);
        return WRONG_MASK;
    }
    return accepted ? MATCHED : UNMATCHED;
}

/* Sets `*count` to the number of tokens that were accepted. `audit_every` may be 0 for never. */
enum verdict engine_follow(struct engine *engine, struct ld_constraint *constraint,
                           const uint32_t *tokens, uint32_t *count, uint32_t audit_every) {
    struct ld_matcher *matcher = ld_matcher_new(constraint);
    enum verdict verdict = matcher == NULL ? FAILED : MATCHED;
    uint32_t taken = 0;
    while (verdict == MATCHED && taken < *count) {
        struct ld_mask mask;
        if (!ld_matcher_mask(matcher, &mask, &engine->error)) {
            verdict = FAILED;
        } else if (audit_every != 0 && (*count - taken) % audit_every == 0) {
            verdict = audit(engine, matcher, mask);
        }
        verdict = verdict == MATCHED ? take(engine, matcher, mask, tokens[taken]) : verdict;
        taken += verdict == MATCHED;
    }
    *count = taken;
    verdict = verdict == MATCHED && !ld_matcher_is_match(matcher) ? UNMATCHED : verdict;
    ld_matcher_free(matcher);
    return verdict;
}

/* ---- Random walks ---- */

static uint32_t random_below(uint64_t *seed, uint32_t bound) {
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(((*seed >> 32) * bound) >> 32);
}

static uint32_t any_token(struct ld_mask mask, uint64_t *seed) {
    uint32_t skipped = random_below(seed, mask.count);
    if (mask.bits == NULL) {
        return mask.ids[skipped];
    }
    uint32_t word = 0;
    for (; (uint32_t)__builtin_popcount(mask.bits[word]) <= skipped; word++) {
        skipped -= (uint32_t)__builtin_popcount(mask.bits[word]);
    }
    uint32_t bits = mask.bits[word];
    for (; skipped > 0; skipped--) {
        bits &= bits - 1;
    }
    return word * 32 + (uint32_t)__builtin_ctz(bits);
}

/* Sets `*token` to that of one of the bytes, if the mask has any. */
static bool any_byte(const struct engine *engine, struct ld_mask mask, const char *bytes,
                     uint64_t *seed, uint32_t *token) {
    uint32_t found = 0;
    for (; *bytes != '\0'; bytes++) {
        uint32_t candidate = engine->byte_tokens[(uint8_t)*bytes];
        if (allows(mask, candidate) && random_below(seed, ++found) == 0) {
            *token = candidate;
        }
    }
    return found > 0;
}

struct walker {
    const struct engine *engine;
    struct keys keys;
    uint64_t seed;
    bool hurry;
    const char *key; /* what is left to spell of one, or NULL */
};

/* A uniform choice would spend the whole walk in its first string. So punctuation and escapes are
 * favoured, and in a hurry, whatever closes something. */
static uint32_t choose_freely(struct walker *walker, struct ld_mask mask) {
    static const char printable[] = "!\"#$%&'()*+,-./0123456789:;<=>?@ABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                    "[]^_`abcdefghijklmnopqrstuvwxyz{|}~";
    static const char *const closers[] = {"\"", "]}", ",:"};
    const struct engine *engine = walker->engine;
    uint64_t *seed = &walker->seed;
    uint32_t roll = random_below(seed, 16);
    uint32_t token = 0;
    for (size_t i = 0; walker->hurry && roll > 0 && i < sizeof closers / sizeof *closers; i++) {
        if (any_byte(engine, mask, closers[i], seed, &token)) {
            return token;
        }
    }
    bool chosen = (roll < 7 && any_byte(engine, mask, "\"\",,,:[]{{}\\u-.eD0", seed, &token)) ||
                  (roll < 12 && any_byte(engine, mask, printable, seed, &token));
    return chosen ? token : any_token(mask, seed);
}

static uint32_t choose(struct walker *walker, struct ld_mask mask) {
    const uint32_t *byte_tokens = walker->engine->byte_tokens;
    const char *key = walker->key;
    uint32_t token = byte_tokens[key == NULL || *key == '\0' ? '"' : (uint8_t)*key];
    if (key != NULL && allows(mask, token)) {
        walker->key = *key == '\0' ? NULL : key + 1;
        return token;
    }
    token = choose_freely(walker, mask);
    uint32_t choices = walker->hurry ? walker->keys.required_count : walker->keys.count;
    bool spells = token == byte_tokens['"'] && choices > 0 && random_below(&walker->seed, 4) > 0;
    walker->key = spells ? walker->keys.names[random_below(&walker->seed, choices)] : NULL;
    return token;
}

/* Takes up to `*count` tokens, and sets it to how many. UNMATCHED means that they were too few. */
enum verdict engine_wander(struct engine *engine, struct ld_constraint *constraint, uint64_t seed,
                           struct keys keys, uint32_t *tokens, uint32_t *count) {
    struct ld_matcher *matcher = ld_matcher_new(constraint);
    enum verdict verdict = matcher == NULL ? FAILED : UNMATCHED;
    struct walker walker = {engine, keys, .seed = seed};
    uint32_t leisure = random_below(&walker.seed, 300);
    uint32_t taken = 0;
    while (verdict == UNMATCHED && taken < *count) {
        struct ld_mask mask;
        if (!ld_matcher_mask(matcher, &mask, &engine->error)) {
            verdict = FAILED;
        } else if (ld_matcher_is_match(matcher) &&
                   (mask.count == 0 || !random_below(&walker.seed, 3))) {
            verdict = MATCHED;
        } else if (mask.count == 0) {
            verdict = DEAD_END;
        } else {
            walker.hurry = taken >= leisure;
            tokens[taken] = choose(&walker, mask);
            enum verdict step = take(engine, matcher, mask, tokens[taken++]);
            verdict = step == MATCHED ? UNMATCHED : step;
        }
    }
    *count = taken;
    ld_matcher_free(matcher);
    return verdict;
}
