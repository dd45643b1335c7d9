/* Translates the decoder of a tokenizer.json into spelling rules.
 *
 * A decoder works on a whole list of tokens, and a piece belongs to one token. So a step that only
 * trims the ends of the whole text changes no piece, and one that makes a token's bytes depend on
 * its neighbours is refused.
 *
 * ByteLevel, Metaspace, ByteFallback, Replace with a string, WordPiece, BPEDecoder, Fuse, Strip
 * after Fuse, and sequences of them are read, as are byte_level and piece_normalizer in format 2.0.
 * CTC is refused, and so is Replace with a regex or across tokens, as are a SentencePiece model's
 * denormalisation rules. An added token that is new to a byte-level tokenizer is its own text, and
 * the model's end_of_word_suffix there, as in CLIP, is a space. */
#include "base/array.h"
#include "base/utf8.h"
#include "mask/vocabulary/field.h"
#include "mask/vocabulary/spelling.h"

struct translation {
    struct ld_spelling_rules *spelling;
    struct ld_error *error;
    bool joined; /* an earlier step has made one string of all the tokens */
};

static bool add_rule(struct translation *translation, struct ld_spelling_rule rule) {
    struct ld_spelling_rules *spelling = translation->spelling;
    if (spelling->count == LD_MAX_SPELLING_RULES) {
        return LD_FAIL(translation->error, LD_LIMIT_EXCEEDED,
                       "the decoder has more than the limit of %d steps", LD_MAX_SPELLING_RULES);
    }
    spelling->rules[spelling->count++] = rule;
    spelling->drops_first_space |= rule.action == LD_SPELLING_WORDS;
    return true;
}

static bool refuse(struct translation *translation, const char *step) {
    return LD_FAIL(translation->error, LD_UNSUPPORTED,
                   "the decoder has %s, so its tokens have no exact bytes of their own", step);
}

static bool add_replacement(struct translation *translation, struct ld_bytes from,
                            struct ld_bytes to) {
    if (from.size == 0) {
        return refuse(translation, "a step that replaces the empty string");
    }
    if (translation->joined && ld_utf8_decode(from.data, from.size).size != from.size) {
        return refuse(translation, "a step that replaces text across tokens");
    }
    return add_rule(translation, (struct ld_spelling_rule){LD_SPELLING_REPLACE, from, to});
}

static bool replace_with_space(struct translation *translation, const struct ld_json *step,
                               const char *key) {
    struct ld_bytes marker;
    return ld_field_string(step, key, &marker, translation->error) &&
           add_replacement(translation, marker, ld_bytes_of(" "));
}

/* Older files have a flag in place of the scheme, and a piece normalizer calls it "prepend". */
static bool read_metaspace(struct translation *translation, const struct ld_json *step) {
    const struct ld_json *adds_space = ld_field(step, "add_prefix_space");
    translation->spelling->drops_first_space |=
        !ld_field_is(step, "prepend_scheme", "never") && !ld_field_is(step, "prepend", "never") &&
        (adds_space == NULL || adds_space->type != LD_JSON_FALSE);
    return replace_with_space(translation, step, "replacement");
}

static bool read_strip(struct translation *translation, const struct ld_json *step) {
    uint32_t count = 0;
    const struct ld_json *start = ld_field(step, "start");
    if (start != NULL && !ld_field_number(start, "start", &count, translation->error)) {
        return false;
    }
    translation->spelling->drops_first_space |= count > 0 && ld_field_is(step, "content", " ");
    return true;
}

static bool read_word_suffix(struct translation *translation, const struct ld_json *step) {
    return replace_with_space(translation, step, "suffix");
}

static bool read_replace(struct translation *translation, const struct ld_json *step) {
    const struct ld_json *pattern = ld_json_get(step, "pattern");
    if (ld_json_get(pattern, "Regex") != NULL) {
        return refuse(translation, "a Replace step with a Regex pattern");
    }
    struct ld_bytes from;
    struct ld_bytes to;
    return ld_field_string(pattern, "String", &from, translation->error) &&
           ld_field_string(step, "content", &to, translation->error) &&
           add_replacement(translation, from, to);
}

static bool read_word_piece(struct translation *translation, const struct ld_json *step) {
    static const char *const cleanups[][2] = {
        {" .", "."},   {" ?", "?"},     {" !", "!"},     {" ,", ","},
        {" ' ", "'"},  {" n't", "n't"}, {" 'm", "'m"},   {" do not", " don't"},
        {" 's", "'s"}, {" 've", "'ve"}, {" 're", "'re"},
    };
    struct ld_spelling_rule words = {.action = LD_SPELLING_WORDS};
    bool cleans;
    bool read = ld_field_string(step, "prefix", &words.from, translation->error) &&
                ld_field_flag(step, "cleanup", &cleans, translation->error) &&
                add_rule(translation, words);
    for (size_t i = 0; read && cleans && i < LD_COUNT_OF(cleanups); i++) {
        read =
            add_replacement(translation, ld_bytes_of(cleanups[i][0]), ld_bytes_of(cleanups[i][1]));
    }
    return read;
}

static bool read_step(struct translation *translation, const struct ld_json *step);

static bool read_sequence(struct translation *translation, const struct ld_json *sequence) {
    const struct ld_json *steps = ld_json_get(sequence, "decoders");
    if (steps == NULL || steps->type != LD_JSON_ARRAY) {
        return LD_FAIL(translation->error, LD_INVALID_ARGUMENT,
                       "a Sequence decoder needs an array of \"decoders\"");
    }
    for (size_t i = 0; i < steps->count; i++) {
        if (!read_step(translation, &steps->items[i])) {
            return false;
        }
    }
    return true;
}

/* The steps that only make sense while the tokens are still apart. */
static bool read_token_step(struct translation *translation, const struct ld_json *step,
                            struct ld_bytes type) {
    if (ld_bytes_is(type, "ByteLevel") && !translation->joined) {
        translation->joined = true;
        return add_rule(translation, (struct ld_spelling_rule){.action = LD_SPELLING_BYTE_LEVEL});
    }
    if (ld_bytes_is(type, "ByteFallback") && !translation->joined) {
        return add_rule(translation,
                        (struct ld_spelling_rule){.action = LD_SPELLING_BYTE_FALLBACK});
    }
    if (ld_bytes_is(type, "WordPiece") && !translation->joined) {
        return read_word_piece(translation, step);
    }
    return LD_FAIL(translation->error, LD_UNSUPPORTED,
                   "the decoder %s is not supported here; ByteLevel, ByteFallback and WordPiece "
                   "are before the tokens are fused, Strip is after, and Metaspace, Replace, "
                   "BPEDecoder, Fuse and Sequence are anywhere",
                   ld_quote(type).text);
}

/* Recurses no deeper than the JSON. */
static bool read_step(struct translation *translation, const struct ld_json *step) {
    static const struct {
        const char *type;
        bool (*read)(struct translation *translation, const struct ld_json *step);
    } readers[] = {
        {"Sequence", read_sequence},
        {"Metaspace", read_metaspace},
        {"Replace", read_replace},
        {"BPEDecoder", read_word_suffix},
    };
    struct ld_bytes type;
    if (!ld_field_string(step, "type", &type, translation->error)) {
        ld_error_prefix(translation->error, "decoder");
        return false;
    }
    for (size_t i = 0; i < LD_COUNT_OF(readers); i++) {
        if (ld_bytes_is(type, readers[i].type)) {
            return readers[i].read(translation, step);
        }
    }
    if (ld_bytes_is(type, "Strip") && translation->joined) {
        return read_strip(translation, step);
    }
    if (ld_bytes_is(type, "Fuse")) {
        translation->joined = true;
        return true;
    }
    return read_token_step(translation, step, type);
}

static bool has_type(const struct ld_json *object, const char *type) {
    return ld_field_is(object, "type", type);
}

/* A pre-tokenizer that respells the text has the same fields as the decoder that undoes it. */
static const struct ld_json *find_respelling(const struct ld_json *pre_tokenizer) {
    if (has_type(pre_tokenizer, "ByteLevel") || has_type(pre_tokenizer, "Metaspace")) {
        return pre_tokenizer;
    }
    const struct ld_json *steps = ld_json_get(pre_tokenizer, "pretokenizers");
    const struct ld_json *found = NULL;
    for (size_t i = 0; steps != NULL && steps->type == LD_JSON_ARRAY && i < steps->count; i++) {
        found = found != NULL ? found : find_respelling(&steps->items[i]);
    }
    return found;
}

/* In format 2.0 a byte-level model decodes its own tokens, whatever the decoder is, and Metaspace
 * has moved from the pre-tokenizer to the piece normalizer. */
static bool read_steps(struct translation *translation, const struct ld_json *tokenizer) {
    bool is_byte_level;
    if (!ld_field_flag(ld_field(tokenizer, "model"), "byte_level", &is_byte_level,
                       translation->error)) {
        return false;
    }
    if (is_byte_level) {
        return add_rule(translation, (struct ld_spelling_rule){.action = LD_SPELLING_BYTE_LEVEL});
    }
    const struct ld_json *decoder = ld_field(tokenizer, "decoder");
    if (decoder == NULL) {
        decoder = find_respelling(ld_field(tokenizer, "piece_normalizer"));
    }
    if (decoder == NULL) {
        decoder = find_respelling(ld_field(tokenizer, "pre_tokenizer"));
    }
    if (decoder != NULL) {
        return read_step(translation, decoder);
    }
    if (has_type(ld_field(tokenizer, "model"), "WordLevel")) {
        return add_rule(translation, (struct ld_spelling_rule){.action = LD_SPELLING_WORDS});
    }
    return LD_FAIL(translation->error, LD_UNSUPPORTED,
                   "the tokenizer has no decoder to say which bytes its tokens stand for; where "
                   "they are plain text, give it the decoder {\"type\": \"Fuse\"}");
}

/* CLIP marks the ends of words, and leaves it to transformers to make spaces of the marks. */
static bool space_word_ends(struct translation *translation, const struct ld_json *model) {
    struct ld_spelling_rule rule = {LD_SPELLING_REPLACE, .to = ld_bytes_of(" ")};
    if (ld_field(model, "end_of_word_suffix") != NULL &&
        !ld_field_string(model, "end_of_word_suffix", &rule.from, translation->error)) {
        return false;
    }
    return rule.from.size == 0 || !ld_spelling_has(translation->spelling, LD_SPELLING_BYTE_LEVEL) ||
           add_rule(translation, rule);
}

/* A model may fall back on bytes that its decoder does not restore. */
static bool restore_bytes(struct translation *translation, const struct ld_json *model) {
    bool falls_back;
    if (!ld_field_flag(model, "byte_fallback", &falls_back, translation->error)) {
        return false;
    }
    return !falls_back || ld_spelling_has(translation->spelling, LD_SPELLING_BYTE_FALLBACK) ||
           ld_spelling_has(translation->spelling, LD_SPELLING_BYTE_LEVEL) ||
           add_rule(translation, (struct ld_spelling_rule){.action = LD_SPELLING_BYTE_FALLBACK});
}

bool ld_spelling_read(struct ld_spelling_rules *spelling, const struct ld_json *tokenizer,
                      struct ld_error *error) {
    struct translation translation = {.spelling = spelling, .error = error};
    const struct ld_json *model = ld_field(tokenizer, "model");
    return read_steps(&translation, tokenizer) && space_word_ends(&translation, model) &&
           restore_bytes(&translation, model);
}
