/* What the writer and the reader of a file must agree on. */
#include <openssl/evp.h>
#include <xxhash.h>

#include "mask/catalog/layout.h"

enum {
    HASH_CHUNK_WORDS = 4 * LD_MAX_TUPLE_LENGTH,
    ITEM_WORDS = 3, /* an id and a length */
};

static size_t start_count(const struct ld_catalog_header *header) {
    return header->length == 0 ? (size_t)header->item_count + 1 : 0;
}

size_t ld_catalog_items_end(const struct ld_catalog_header *header) {
    return sizeof *header + header->item_count * (sizeof(int64_t) + sizeof(uint32_t)) +
           start_count(header) * sizeof(uint32_t) + header->token_count * header->token_size;
}

struct ld_items ld_catalog_items(struct ld_catalog_header *file) {
    struct ld_items items = {.ids = (int64_t *)(file + 1),
                             .count = file->item_count,
                             .length = file->length,
                             .wide_tokens = file->token_size == sizeof(uint32_t)};
    items.by_id = (uint32_t *)(items.ids + items.count);
    items.starts = file->length == 0 ? items.by_id + items.count : NULL;
    items.tokens = items.by_id + items.count + start_count(file);
    return items;
}

struct ld_string_ids ld_catalog_strings(struct ld_catalog_header *file, size_t size) {
    size_t start = ld_catalog_items_end(file);
    return (struct ld_string_ids){.text = (char *)file + start, .size = size - start};
}

uint64_t ld_catalog_checksum(const struct ld_catalog_header *file, size_t size) {
    size_t skipped = offsetof(struct ld_catalog_header, version);
    return XXH3_64bits((const char *)file + skipped, size - skipped);
}

static bool digest_items(const struct ld_items *items, EVP_MD_CTX *digest) {
    uint32_t words[HASH_CHUNK_WORDS];
    size_t count = 0;
    for (uint32_t item = 0; item < items->count; item++) {
        struct ld_tuple tuple = ld_tuple_of(items, item);
        if (count + ITEM_WORDS + tuple.length > HASH_CHUNK_WORDS) {
            if (!EVP_DigestUpdate(digest, words, count * sizeof *words)) {
                return false;
            }
            count = 0;
        }
        memcpy(words + count, &items->ids[item], sizeof *items->ids);
        words[count + ITEM_WORDS - 1] = tuple.length;
        count += ITEM_WORDS;
        for (uint32_t i = 0; i < tuple.length; i++) {
            words[count++] = ld_token_at(items, tuple.start + i);
        }
    }
    return EVP_DigestUpdate(digest, words, count * sizeof *words);
}

/* Strings cannot pass for further items, whose lengths hold two NULs in a row. */
bool ld_catalog_hash(struct ld_catalog_header *file, size_t size, uint8_t *hash,
                     struct ld_error *error) {
    struct ld_items items = ld_catalog_items(file);
    struct ld_string_ids strings = ld_catalog_strings(file, size);
    EVP_MD_CTX *digest = EVP_MD_CTX_new();
    bool hashed = digest != NULL && EVP_DigestInit_ex(digest, EVP_sha256(), NULL) &&
                  digest_items(&items, digest) &&
                  EVP_DigestUpdate(digest, strings.text, strings.size) &&
                  EVP_DigestFinal_ex(digest, hash, NULL);
    EVP_MD_CTX_free(digest);
    return hashed || ld_out_of_memory(error);
}
