/* Takes added tokens, end tokens and the model's width from the config files of its folder. */
#include "mask/vocabulary/field.h"
#include "mask/vocabulary/reading.h"

static bool blame(struct ld_tokenizer_reading *reading, const char *place) {
    ld_error_prefix(reading->error, "%s", place);
    return false;
}

static bool read_added_tokens(struct ld_tokenizer_reading *reading, const struct ld_json *tokens) {
    if (tokens != NULL && tokens->type != LD_JSON_OBJECT) {
        return LD_FAIL(reading->error, LD_INVALID_ARGUMENT, "it must be an object keyed by id");
    }
    for (size_t i = 0; tokens != NULL && i < tokens->count; i++) {
        const struct ld_json_member *token = &tokens->members[i];
        uint32_t id;
        if (!ld_field_digits(token->key, "the id", &id, reading->error) ||
            !ld_read_added_token(reading, id, &token->value)) {
            return blame(reading, ld_quote(token->key).text);
        }
    }
    return true;
}

/* One id, a list of them, or NULL. */
static bool read_end_ids(struct ld_tokenizer_reading *reading, const struct ld_json *value) {
    bool is_list = value != NULL && value->type == LD_JSON_ARRAY;
    const struct ld_json *ids = is_list ? value->items : value;
    size_t count = is_list ? value->count : value != NULL;
    for (size_t i = 0; i < count; i++) {
        uint32_t id;
        if (!ld_field_number(&ids[i], "eos_token_id", &id, reading->error) ||
            !ld_listing_mark_end(&reading->listing, id, reading->error)) {
            return false;
        }
    }
    return true;
}

/* A name, an object with the name as its content, or NULL. */
static bool read_end_name(struct ld_tokenizer_reading *reading, const struct ld_json *value,
                          bool has_ids) {
    if (value == NULL) {
        return true;
    }
    value = value->type == LD_JSON_OBJECT ? ld_field(value, "content") : value;
    if (value == NULL || value->type != LD_JSON_STRING) {
        return LD_FAIL(reading->error, LD_INVALID_ARGUMENT,
                       "eos_token must be a string, or an object with one as its \"content\"");
    }
    struct ld_piece_listing *listing = &reading->listing;
    struct ld_bytes name = ld_json_text(value);
    struct ld_piece_buffer piece;
    uint32_t id;
    if (!ld_spelling_decode(&reading->spelling, name, &piece, reading->error)) {
        return false;
    }
    if (ld_listing_find(listing, name, LD_TOKEN_SPECIAL, &id) ||
        ld_listing_find(listing, ld_piece_buffer_bytes(&piece), LD_TOKEN_TEXT, &id)) {
        return ld_listing_mark_end(listing, id, reading->error);
    }
    /* A file without special tokens cannot be expected to know the name of one. */
    return (has_ids && listing->omits_special_tokens) ||
           LD_FAIL(reading->error, LD_INVALID_ARGUMENT,
                   "no token is the eos_token %s; give the end tokens' ids instead",
                   ld_quote(name).text);
}

/* A model of several parts keeps the settings of the one that writes text apart. */
static const struct ld_json *model_field(const struct ld_json *model, const char *key) {
    static const char *const parts[] = {"decoder", "text_config"};
    for (size_t i = 0; i < LD_COUNT_OF(parts); i++) {
        const struct ld_json *nested = ld_field(ld_field(model, parts[i]), key);
        if (nested != NULL) {
            return nested;
        }
    }
    return ld_field(model, key);
}

static bool read_end_tokens(struct ld_tokenizer_reading *reading,
                            const struct ld_model_config *config) {
    const struct ld_json *generation_ids = ld_field(config->generation, "eos_token_id");
    const struct ld_json *model_ids = ld_field(config->model, "eos_token_id");
    model_ids = model_ids != NULL ? model_ids : model_field(config->model, "eos_token_id");
    const struct ld_json *ids = generation_ids != NULL ? generation_ids : model_ids;
    const struct ld_json *name = ld_field(config->tokenizer, "eos_token");
    if (ids != NULL || name != NULL) {
        ld_listing_clear_ends(&reading->listing);
    }
    if (!read_end_ids(reading, ids)) {
        return blame(reading, ids == generation_ids ? "generation_config.json" : "config.json");
    }
    return read_end_name(reading, name, ids != NULL) || blame(reading, "tokenizer_config.json");
}

static bool read_size(struct ld_tokenizer_reading *reading, const struct ld_json *model,
                      uint32_t *size) {
    const struct ld_json *value = model_field(model, "vocab_size");
    return value == NULL ||
           (ld_field_number(value, "vocab_size", size, reading->error) &&
            ld_listing_check_size(&reading->listing, *size, reading->error)) ||
           blame(reading, "config.json");
}

static bool has_renumbering_type(const struct ld_json *model) {
    static const char *const types[] = {
        "camembert", "m2m_100",      "marian", "mbart",       "nllb-moe",
        "plbart",    "seamless_m4t", "xglm",   "xlm-roberta", "speech_to_text",
    };
    for (size_t i = 0; i < LD_COUNT_OF(types); i++) {
        if (ld_field_is(model, "model_type", types[i])) {
            return true;
        }
    }
    return false;
}

/* Added tokens may rename pieces, but the unknown piece stays where it is. */
static bool moves_unknown_piece(const struct ld_tokenizer_reading *reading,
                                const struct ld_json *added) {
    if (!ld_listing_has(&reading->listing, reading->unknown_id) || added == NULL ||
        added->type != LD_JSON_OBJECT) {
        return false;
    }
    struct ld_bytes unknown = ld_listing_piece(&reading->listing, reading->unknown_id);
    for (size_t i = 0; i < added->count; i++) {
        struct ld_error reported_later;
        struct ld_bytes name;
        uint32_t id;
        if (ld_field_string(&added->members[i].value, "content", &name, &reported_later) &&
            ld_field_digits(added->members[i].key, "the id", &id, &reported_later) &&
            ld_bytes_equal(name, unknown) && id != reading->unknown_id) {
            return true;
        }
    }
    return false;
}

/* Models that came from fairseq or Marian give a SentencePiece model's pieces other ids. */
static bool check_numbering(struct ld_tokenizer_reading *reading,
                            const struct ld_model_config *config) {
    if (!reading->is_sentencepiece) {
        return true;
    }
    const struct ld_json *added = ld_field(config->tokenizer, "added_tokens_decoder");
    const char *sign = has_renumbering_type(config->model) ? "config.json: its model_type"
                       : moves_unknown_piece(reading, added)
                           ? "tokenizer_config.json: the id of its unknown token"
                       : ld_field_is(config->tokenizer, "cls_token", "<s>")
                           ? "tokenizer_config.json: its cls_token"
                           : NULL;
    return sign == NULL ||
           LD_FAIL(reading->error, LD_UNSUPPORTED,
                   "%s shows that the model does not use the ids in its SentencePiece file; load "
                   "its tokenizer.json, or upload its pieces",
                   sign);
}

bool ld_read_config(struct ld_tokenizer_reading *reading, const struct ld_model_config *config,
                    struct ld_vocabulary_options *options) {
    if (!check_numbering(reading, config)) {
        return false;
    }
    if (!read_added_tokens(reading, ld_field(config->tokenizer, "added_tokens_decoder"))) {
        return blame(reading, "tokenizer_config.json: added_tokens_decoder");
    }
    return (options->end_tokens.count > 0 || read_end_tokens(reading, config)) &&
           (options->size > 0 || read_size(reading, config->model, &options->size));
}
