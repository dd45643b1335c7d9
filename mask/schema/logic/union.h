/* Unions of clauses, kept small, and the tags that spare a large one from comparing every pair. */
#pragma once

#include "mask/schema/logic/clause.h"

/* In one union, counting only arrays, objects and ranges that no tag tells apart. */
#define LD_MAX_ALTERNATIVES 1024

/* All zeros is an empty union. */
struct ld_union {
    ld_clause_array added;
};

/* Takes NULL too. */
void ld_union_add(struct ld_schema_workspace *work, struct ld_union *sum,
                  const struct ld_clause *clause);
void ld_union_add_all(struct ld_schema_workspace *work, struct ld_union *sum,
                      struct ld_clauses clauses);

/* Drops each clause that another covers, and makes one of all constant strings. Constant numbers
 * come first, in ascending order. */
struct ld_clauses ld_union_finish(struct ld_schema_workspace *work, struct ld_union *sum);

/* A clause's tag stands for the constants that it requires: its own value, or those of its required
 * keys or items. Clauses whose tags differ are disjoint, unless one of the tags is 0. */
struct ld_tagged {
    const struct ld_clause *clause;
    uint32_t owner; /* for the caller */
    uint32_t tag;
};

/* Sets the tags and sorts by them, keeping the order of owners within each. Returns how many have
 * the tag 0, which is all of them when they are few. */
size_t ld_sort_by_tag(struct ld_schema_workspace *work, struct ld_tagged *items, size_t count);

/* Where the run of equal tags from `start` ends. */
size_t ld_tag_end(const struct ld_tagged *items, size_t count, size_t start);
