/* Hashes long enough to stand for what they were made from. They differ in each process. */
#pragma once

#include "base/bytes.h"

struct ld_key {
    uint64_t words[2];
};

/* Hashes a struct without padding, or any other bytes; they may hold keys. */
struct ld_key ld_key_of(const void *bytes, size_t size);

/* A key that no other call gives. */
struct ld_key ld_key_unique(void);

/* The key of what `key` stands for, followed by a number or by some bytes. */
struct ld_key ld_key_with(struct ld_key key, uint64_t number);
struct ld_key ld_key_with_bytes(struct ld_key key, const void *bytes, size_t size);
struct ld_key ld_key_with_strings(struct ld_key key, const struct ld_bytes *strings, size_t count);

static inline bool ld_key_equal(struct ld_key a, struct ld_key b) {
    return a.words[0] == b.words[0] && a.words[1] == b.words[1];
}
