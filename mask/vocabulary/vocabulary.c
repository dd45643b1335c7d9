/* Packs a listing into flat arrays, in the form that is also hashed. */
#include "mask/vocabulary/vocabulary.h"

#include <openssl/evp.h>
#include <stdatomic.h>

#include "base/bitset.h"
#include "mask/vocabulary/listing.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are hashed as they are stored");

struct ld_vocabulary {
    atomic_size_t references;
    size_t memory;
    uint32_t size;
    uint32_t end_count;
    bool drops_first_space;
    uint32_t *end_tokens;
    uint32_t *real_tokens; /* NULL without padding */
    uint32_t *offsets;     /* of each piece and of the last one's end; NULL without text */
    uint8_t *kinds;
    uint8_t *bytes;
    uint8_t hash[LD_VOCABULARY_HASH_SIZE];
    uint32_t storage[]; /* of all the arrays */
};

static struct ld_vocabulary *allocate_for(const struct ld_piece_listing *listing, bool has_text) {
    size_t size = listing->tokens.count;
    size_t end_count = 0;
    size_t byte_count = 0;
    bool padded = false;
    for (size_t id = 0; id < size; id++) {
        end_count += listing->tokens.items[id].is_end;
        byte_count += listing->tokens.items[id].size;
        padded |= listing->tokens.items[id].kind == LD_TOKEN_PADDING;
    }
    size_t real_words = padded ? ld_bitset_words(size) : 0;
    size_t words = end_count + real_words + (has_text ? size + 1 : 0);
    size_t memory = sizeof(struct ld_vocabulary) + words * sizeof(uint32_t) + size + byte_count;
    struct ld_vocabulary *vocabulary = calloc(1, memory);
    if (vocabulary != NULL) {
        atomic_init(&vocabulary->references, 1);
        vocabulary->memory = memory;
        vocabulary->size = (uint32_t)size;
        vocabulary->drops_first_space = has_text && listing->drops_first_space;
        vocabulary->end_tokens = vocabulary->storage;
        vocabulary->real_tokens = padded ? vocabulary->storage + end_count : NULL;
        vocabulary->offsets = has_text ? vocabulary->storage + end_count + real_words : NULL;
        vocabulary->kinds = (uint8_t *)(vocabulary->storage + words);
        vocabulary->bytes = vocabulary->kinds + size;
    }
    return vocabulary;
}

static void copy_token(struct ld_vocabulary *vocabulary, const struct ld_piece_listing *listing,
                       uint32_t id) {
    struct ld_listed_token token = listing->tokens.items[id];
    vocabulary->kinds[id] = token.kind;
    if (token.is_end) {
        vocabulary->end_tokens[vocabulary->end_count++] = id;
    }
    if (vocabulary->real_tokens != NULL && token.kind != LD_TOKEN_PADDING) {
        ld_bitset_add(vocabulary->real_tokens, id);
    }
    if (vocabulary->offsets != NULL) {
        memcpy(vocabulary->bytes + vocabulary->offsets[id], ld_listing_piece(listing, id).data,
               token.size);
        vocabulary->offsets[id + 1] = vocabulary->offsets[id] + token.size;
    }
}

/* docs/reference/vocabularies.md defines this layout, and replicas of different releases rely on
 * it. */
static bool compute_hash(struct ld_vocabulary *vocabulary) {
    const size_t word = sizeof(uint32_t);
    size_t size = vocabulary->size;
    EVP_MD_CTX *digest = EVP_MD_CTX_new();
    bool hashed = digest != NULL && EVP_DigestInit_ex(digest, EVP_sha256(), NULL) &&
                  EVP_DigestUpdate(digest, &vocabulary->size, word) &&
                  EVP_DigestUpdate(digest, &vocabulary->end_count, word) &&
                  EVP_DigestUpdate(digest, vocabulary->end_tokens, vocabulary->end_count * word) &&
                  EVP_DigestUpdate(digest, vocabulary->kinds, size);
    if (vocabulary->offsets != NULL) {
        hashed = hashed && EVP_DigestUpdate(digest, vocabulary->offsets + 1, size * word) &&
                 EVP_DigestUpdate(digest, vocabulary->bytes, vocabulary->offsets[size]);
    }
    if (vocabulary->drops_first_space) {
        hashed = hashed && EVP_DigestUpdate(digest, " ", 1);
    }
    hashed = hashed && EVP_DigestFinal_ex(digest, vocabulary->hash, NULL);
    EVP_MD_CTX_free(digest);
    return hashed;
}

static struct ld_vocabulary *pack(struct ld_piece_listing *listing, bool has_text,
                                  const struct ld_vocabulary_options *options,
                                  struct ld_error *error) {
    if (!ld_listing_apply(listing, options, error)) {
        return NULL;
    }
    struct ld_vocabulary *vocabulary = allocate_for(listing, has_text);
    for (uint32_t id = 0; vocabulary != NULL && id < vocabulary->size; id++) {
        copy_token(vocabulary, listing, id);
    }
    if (vocabulary == NULL || !compute_hash(vocabulary)) {
        free(vocabulary);
        ld_out_of_memory(error);
        return NULL;
    }
    return vocabulary;
}

struct ld_vocabulary *ld_vocabulary_from_listing(struct ld_piece_listing *listing,
                                                 const struct ld_vocabulary_options *options,
                                                 struct ld_error *error) {
    return pack(listing, true, options, error);
}

static bool unlist(struct ld_piece_listing *listing, uint32_t id, struct ld_error *error) {
    if (id >= listing->tokens.count || listing->tokens.items[id].size > 0) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "padding has id %d; it must be that of an empty piece", (int32_t)id);
    }
    listing->tokens.items[id].kind = LD_TOKEN_PADDING;
    return true;
}

struct ld_vocabulary *ld_vocabulary_from_pieces(const struct ld_bytes *pieces, size_t count,
                                                const struct ld_vocabulary_options *options,
                                                struct ld_error *error) {
    struct ld_piece_listing listing = {0};
    bool listed = true;
    for (size_t id = 0; listed && id < count; id++) {
        listed = ld_listing_add(&listing, id, pieces[id], LD_TOKEN_TEXT, error);
    }
    for (size_t i = 0; listed && i < options->padding.count; i++) {
        listed = unlist(&listing, options->padding.ids[i], error);
    }
    struct ld_vocabulary *vocabulary = listed ? pack(&listing, true, options, error) : NULL;
    ld_listing_free(&listing);
    return vocabulary;
}

struct ld_vocabulary *ld_vocabulary_bare(const struct ld_vocabulary_options *options,
                                         struct ld_error *error) {
    struct ld_piece_listing listing = {0};
    struct ld_vocabulary *vocabulary = NULL;
    if (ld_listing_resize(&listing, options->size, error)) {
        for (size_t id = 0; id < listing.tokens.count; id++) {
            listing.tokens.items[id].kind = LD_TOKEN_TEXT;
        }
        vocabulary = pack(&listing, false, options, error);
    }
    ld_listing_free(&listing);
    return vocabulary;
}

struct ld_vocabulary *ld_vocabulary_retain(struct ld_vocabulary *vocabulary) {
    atomic_fetch_add_explicit(&vocabulary->references, 1, memory_order_relaxed);
    return vocabulary;
}

bool ld_vocabulary_is_shared(const struct ld_vocabulary *vocabulary) {
    return atomic_load(&vocabulary->references) > 1;
}

void ld_vocabulary_release(struct ld_vocabulary *vocabulary) {
    if (vocabulary != NULL && atomic_fetch_sub(&vocabulary->references, 1) == 1) {
        free(vocabulary);
    }
}

uint32_t ld_vocabulary_size(const struct ld_vocabulary *vocabulary) {
    return vocabulary->size;
}

bool ld_vocabulary_has_text(const struct ld_vocabulary *vocabulary) {
    return vocabulary->offsets != NULL;
}

bool ld_vocabulary_drops_first_space(const struct ld_vocabulary *vocabulary) {
    return vocabulary->drops_first_space;
}

struct ld_bytes ld_vocabulary_piece(const struct ld_vocabulary *vocabulary, uint32_t token) {
    const uint32_t *offsets = vocabulary->offsets;
    if (offsets == NULL) {
        return ld_bytes_of("");
    }
    return (struct ld_bytes){vocabulary->bytes + offsets[token],
                             offsets[token + 1] - offsets[token]};
}

enum ld_token_kind ld_vocabulary_kind(const struct ld_vocabulary *vocabulary, uint32_t token) {
    return vocabulary->kinds[token];
}

struct ld_token_list ld_vocabulary_end_tokens(const struct ld_vocabulary *vocabulary) {
    return (struct ld_token_list){vocabulary->end_tokens, vocabulary->end_count};
}

const uint32_t *ld_vocabulary_real_tokens(const struct ld_vocabulary *vocabulary) {
    return vocabulary->real_tokens;
}

const uint8_t *ld_vocabulary_hash(const struct ld_vocabulary *vocabulary) {
    return vocabulary->hash;
}

size_t ld_vocabulary_memory(const struct ld_vocabulary *vocabulary) {
    return vocabulary->memory;
}
