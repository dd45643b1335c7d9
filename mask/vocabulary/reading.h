/* What the readers of tokenizer files share. */
#pragma once

#include "mask/vocabulary/listing.h"
#include "mask/vocabulary/spelling.h"

#define LD_MAX_TOKENIZER_FILE_SIZE ((size_t)128 << 20)

struct ld_tokenizer_reading {
    struct ld_piece_listing listing;
    struct ld_spelling_rules spelling;
    struct ld_arena arena; /* holds the JSON trees, which the spelling points into */
    bool is_sentencepiece;
    uint32_t unknown_id; /* of a SentencePiece model's unknown piece; UINT32_MAX without one */
    struct ld_error *error;
};

struct ld_tokenizer_reading ld_reading_start(struct ld_error *error);
/* Frees the reading, and returns its vocabulary if it `succeeded` and the options fit. */
struct ld_vocabulary *ld_reading_finish(struct ld_tokenizer_reading *reading, bool succeeded,
                                        const struct ld_vocabulary_options *options);

/* Fails if the file is too large, or is plainly something else, such as an HTML page. */
bool ld_check_text_file(struct ld_tokenizer_reading *reading, struct ld_bytes file);
/* And any byte order mark. */
struct ld_bytes ld_skip_leading_space(struct ld_bytes file);

/* Tells the format from the contents, and calls one of the three below. */
bool ld_read_tokenizer(struct ld_tokenizer_reading *reading, struct ld_bytes file);
bool ld_read_tokenizer_json(struct ld_tokenizer_reading *reading, struct ld_bytes file);
bool ld_read_tiktoken(struct ld_tokenizer_reading *reading, struct ld_bytes file);
bool ld_read_sentencepiece(struct ld_tokenizer_reading *reading, struct ld_bytes file);

/* A file that holds one JSON object, or NULL. */
const struct ld_json *ld_read_object(struct ld_tokenizer_reading *reading, struct ld_bytes file);
/* The same, with the NaN and Infinity that Python writes, as in the config of any Mamba 2 model. */
const struct ld_json *ld_read_config_object(struct ld_tokenizer_reading *reading,
                                            struct ld_bytes file);

/* Takes {"content": ..., "special": ...}, which overrides any token with that id. */
bool ld_read_added_token(struct ld_tokenizer_reading *reading, uint32_t id,
                         const struct ld_json *token);

/* Each file is a JSON object, or NULL where the model's folder lacks it. */
struct ld_model_config {
    const struct ld_json *generation;
    const struct ld_json *model;
    const struct ld_json *tokenizer;
};

/* Adds what the config says and the options do not, after the tokenizer file has been read. */
bool ld_read_config(struct ld_tokenizer_reading *reading, const struct ld_model_config *config,
                    struct ld_vocabulary_options *options);
