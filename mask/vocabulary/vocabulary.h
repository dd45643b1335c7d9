/* The exact bytes of a model's tokens. A vocabulary never changes, so any thread may read it. */
#pragma once

#include "base/error.h"

#define LD_MAX_VOCABULARY_SIZE (1u << 21)
#define LD_MAX_PIECE_SIZE 4096
#define LD_VOCABULARY_HASH_SIZE 32

enum ld_token_kind {
    LD_TOKEN_TEXT,    /* its piece is output text; in a bare vocabulary every piece is empty */
    LD_TOKEN_SPECIAL, /* has a piece, and adds nothing to the text; every end token is special */
    LD_TOKEN_PADDING, /* an id that no token has: never drawn or listed */
};

struct ld_token_list {
    const uint32_t *ids;
    size_t count;
};

/* The contents of the files beside a tokenizer file; each is empty where there is none. */
struct ld_config_files {
    struct ld_bytes generation; /* generation_config.json */
    struct ld_bytes model;      /* config.json */
    struct ld_bytes tokenizer;  /* tokenizer_config.json */
};

/* What the decoder does with a space at the start of a text. The values are the protocol's. */
enum ld_first_space {
    LD_FIRST_SPACE_AS_IN_FILE, /* and kept where there is no file */
    LD_FIRST_SPACE_KEPT,
    LD_FIRST_SPACE_DROPPED,
};

/* What a tokenizer file does not say. Lists may be in any order and may repeat an id. */
struct ld_vocabulary_options {
    struct ld_token_list end_tokens; /* when there are any, they replace those of the file */
    struct ld_token_list special_tokens;
    uint32_t size; /* pads the vocabulary up to this; 0 ends it at its highest id */
    struct ld_config_files config_files; /* for ld_vocabulary_parse alone */
    struct ld_token_list padding;        /* empty pieces, for ld_vocabulary_from_pieces alone */
    enum ld_first_space first_space;
};

struct ld_vocabulary;

/* Each of these returns one reference, or NULL with an error that names the cause. */

struct ld_vocabulary *ld_vocabulary_from_pieces(const struct ld_bytes *pieces, size_t count,
                                                const struct ld_vocabulary_options *options,
                                                struct ld_error *error);
/* `options->size` tokens without text. */
struct ld_vocabulary *ld_vocabulary_bare(const struct ld_vocabulary_options *options,
                                         struct ld_error *error);
/* The contents of a tokenizer.json, a tiktoken file or a SentencePiece model. */
struct ld_vocabulary *ld_vocabulary_parse(struct ld_bytes file,
                                          const struct ld_vocabulary_options *options,
                                          struct ld_error *error);
/* One of those files, or a model's folder. The folder's config files supply what the options leave
 * out. */
struct ld_vocabulary *ld_vocabulary_load(const char *path,
                                         const struct ld_vocabulary_options *options,
                                         struct ld_error *error);

struct ld_vocabulary *ld_vocabulary_retain(struct ld_vocabulary *vocabulary);
/* Takes NULL too. */
void ld_vocabulary_release(struct ld_vocabulary *vocabulary);
/* Whether anyone but the caller holds a reference. */
bool ld_vocabulary_is_shared(const struct ld_vocabulary *vocabulary);

/* Padding included. */
uint32_t ld_vocabulary_size(const struct ld_vocabulary *vocabulary);
bool ld_vocabulary_has_text(const struct ld_vocabulary *vocabulary);
bool ld_vocabulary_drops_first_space(const struct ld_vocabulary *vocabulary);
/* Both take any id below the size. */
struct ld_bytes ld_vocabulary_piece(const struct ld_vocabulary *vocabulary, uint32_t token);
enum ld_token_kind ld_vocabulary_kind(const struct ld_vocabulary *vocabulary, uint32_t token);
/* Ascending. */
struct ld_token_list ld_vocabulary_end_tokens(const struct ld_vocabulary *vocabulary);
/* The bitset of the ids that are not padding, or NULL when there is no padding. */
const uint32_t *ld_vocabulary_real_tokens(const struct ld_vocabulary *vocabulary);
/* SHA-256 of the content, whichever file it came from: LD_VOCABULARY_HASH_SIZE bytes. */
const uint8_t *ld_vocabulary_hash(const struct ld_vocabulary *vocabulary);
size_t ld_vocabulary_memory(const struct ld_vocabulary *vocabulary);
