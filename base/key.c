#include "base/key.h"

#include <stdatomic.h>

#include <sys/auxv.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

static uint8_t secret[XXH3_SECRET_DEFAULT_SIZE];

/* A whole secret and not just a seed, because equal keys are trusted across clients. */
__attribute__((constructor)) static void choose_secret(void) {
    const void *random = (const void *)getauxval(AT_RANDOM); /* NOLINT(performance-*) */
    XXH3_generateSecret(secret, sizeof secret, random, 16);
}

struct ld_key ld_key_of(const void *bytes, size_t size) {
    XXH128_hash_t hash = XXH3_128bits_withSecret(bytes, size, secret, sizeof secret);
    return (struct ld_key){{hash.low64, hash.high64}};
}

struct ld_key ld_key_with(struct ld_key key, uint64_t number) {
    uint64_t words[] = {key.words[0], key.words[1], number};
    return ld_key_of(words, sizeof words);
}

struct ld_key ld_key_with_bytes(struct ld_key key, const void *bytes, size_t size) {
    struct ld_key pair[] = {key, ld_key_of(bytes, size)};
    return ld_key_of(pair, sizeof pair);
}

struct ld_key ld_key_with_strings(struct ld_key key, const struct ld_bytes *strings, size_t count) {
    for (size_t i = 0; i < count; i++) {
        key = ld_key_with_bytes(key, strings[i].data, strings[i].size);
    }
    return ld_key_with(key, count);
}

struct ld_key ld_key_unique(void) {
    static _Atomic uint64_t count;
    return ld_key_with(ld_key_of("unique", sizeof "unique"), atomic_fetch_add(&count, 1));
}
