/* Looks for several strings at once in text that arrives a byte at a time (Aho-Corasick).
 *
 * A state stands for the longest ending of the text that begins one of the strings. States are
 * numbered from LD_SEARCH_START up to the count, and the search itself never changes. */
#pragma once

#include "base/bytes.h"

#define LD_SEARCH_START 0

struct ld_search;

/* Copies what it needs of the strings, none of them empty. Returns NULL when memory runs out. */
struct ld_search *ld_search_new(const struct ld_bytes *strings, size_t count);
void ld_search_free(struct ld_search *search);

size_t ld_search_memory(const struct ld_search *search);
uint32_t ld_search_state_count(const struct ld_search *search);
uint32_t ld_search_step(const struct ld_search *search, uint32_t state, uint8_t byte);

/* How many of the last bytes could be the start of a string. */
uint32_t ld_search_depth(const struct ld_search *search, uint32_t state);

struct ld_found {
    uint32_t size;  /* 0 when no string ends here */
    uint32_t index; /* among the strings given; the first, if it was given twice */
};

/* The longest string that the last byte completed. */
struct ld_found ld_search_found(const struct ld_search *search, uint32_t state);
