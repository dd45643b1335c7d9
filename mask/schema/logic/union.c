#include "mask/schema/logic/union.h"

/* ---- Tags ---- */

enum {
    FEWEST_TAGGED = 12
};

/* Lists of ids, each named by an id of its own. */
typedef LD_ARRAY(uint32_t) id_array;

static uint32_t name_list(struct ld_schema_workspace *work, const id_array *list) {
    size_t size = list->count * sizeof *list->items;
    uint32_t *record =
        ld_work_intern(work, LD_RECORD_TAG, list->items, size, size + sizeof *record);
    if (record[list->count] == 0) {
        record[list->count] = ++work->last_id;
    }
    return record[list->count];
}

static bool is_constant(const struct ld_clause *clause) {
    return clause->type < LD_JSON_NUMBER ||
           (ld_clause_is_listed(clause) && clause->words.count <= 1);
}

/* Where a clause has constants, and what they are. */
struct constants {
    id_array places;
    id_array values;
};

static void add_constant(struct ld_schema_workspace *work, struct constants *constants,
                         uint32_t place, const struct ld_formula *value) {
    value = value->resolved != NULL ? value->resolved : value;
    if (value->kind == LD_FORMULA_CLAUSES && value->count == 1 && is_constant(value->clauses[0])) {
        LD_WORK_PUSH(work, &constants->places, place);
        LD_WORK_PUSH(work, &constants->values, value->id);
    }
}

/* Sets the tag, and returns the name of its places, or 0 when there are none. */
static uint32_t find_tag(struct ld_schema_workspace *work, struct ld_tagged *item,
                         struct constants *constants) {
    const struct ld_clause *clause = item->clause;
    if (clause->type < LD_JSON_ARRAY) {
        item->tag = clause->id;
        return is_constant(clause) ? work->whole[clause->type]->id : 0;
    }
    constants->places.count = constants->values.count = 0;
    LD_WORK_PUSH(work, &constants->places, clause->type);
    ld_work_charge(work, (clause->members.count + clause->prefix.count) / 8);
    for (uint32_t i = 0; i < clause->prefix.count && i < clause->min; i++) {
        add_constant(work, constants, i, clause->prefix.items[i]);
    }
    for (size_t i = 0; i < clause->members.count; i++) {
        const struct ld_member *member = &clause->members.items[i];
        if (member->required) {
            add_constant(work, constants, member->name->id, member->value);
        }
    }
    item->tag = constants->values.count == 0 ? 0 : name_list(work, &constants->values);
    return item->tag == 0 ? 0 : name_list(work, &constants->places);
}

static int compare_tags(const void *first, const void *second) {
    const struct ld_tagged *a = first;
    const struct ld_tagged *b = second;
    uint32_t keys[][2] = {{a->tag, b->tag}, {a->owner, b->owner}, {a->clause->id, b->clause->id}};
    size_t i = a->tag != b->tag ? 0 : a->owner != b->owner ? 1 : 2;
    return (keys[i][0] > keys[i][1]) - (keys[i][0] < keys[i][1]);
}

/* Only constants in the same places can be compared, so a majority vote picks the places. */
size_t ld_sort_by_tag(struct ld_schema_workspace *work, struct ld_tagged *items, size_t count) {
    if (count < FEWEST_TAGGED) {
        return count;
    }
    uint32_t *places = LD_WORK_NEW(work, uint32_t, count);
    struct constants constants = {0};
    uint32_t chosen = 0;
    size_t lead = 0;
    for (size_t i = 0; i < count; i++) {
        places[i] = find_tag(work, &items[i], &constants);
        if (places[i] != 0) {
            chosen = lead == 0 ? places[i] : chosen;
            lead = places[i] == chosen ? lead + 1 : lead - 1;
        }
    }
    size_t untagged = 0;
    for (size_t i = 0; i < count; i++) {
        items[i].tag = places[i] != 0 && places[i] == chosen ? items[i].tag : 0;
        untagged += items[i].tag == 0;
    }
    ld_work_sort(work, items, count, sizeof *items, compare_tags);
    return untagged;
}

size_t ld_tag_end(const struct ld_tagged *items, size_t count, size_t start) {
    size_t end = start;
    while (end < count && items[end].tag == items[start].tag) {
        end++;
    }
    return end;
}

/* ---- Unions ---- */

void ld_union_add(struct ld_schema_workspace *work, struct ld_union *sum,
                  const struct ld_clause *clause) {
    if (clause != NULL) {
        LD_WORK_PUSH(work, &sum->added, clause);
    }
}

void ld_union_add_all(struct ld_schema_workspace *work, struct ld_union *sum,
                      struct ld_clauses clauses) {
    ld_work_charge(work, clauses.count / 8);
    for (size_t i = 0; i < clauses.count; i++) {
        LD_WORK_PUSH(work, &sum->added, clauses.items[i]);
    }
}

static bool is_covered(struct ld_schema_workspace *work, const struct ld_clause *const *clauses,
                       size_t count, const struct ld_clause *clause) {
    ld_work_charge(work, count / 4);
    for (size_t i = 0; i < count; i++) {
        if (clauses[i]->type == clause->type && ld_clause_covers(work, clauses[i], clause)) {
            return true;
        }
    }
    return false;
}

/* Appends a clause unless one from `start` on covers it, and drops those there that it covers. */
static void sift(struct ld_schema_workspace *work, ld_clause_array *kept, size_t start,
                 const struct ld_clause *clause) {
    if (is_covered(work, kept->items + start, kept->count - start, clause)) {
        return;
    }
    size_t count = start;
    for (size_t i = start; i < kept->count; i++) {
        if (kept->items[i]->type != clause->type ||
            !ld_clause_covers(work, clause, kept->items[i])) {
            kept->items[count++] = kept->items[i];
        }
    }
    if (count - start == LD_MAX_ALTERNATIVES) {
        ld_work_fail(work, LD_LIMIT_EXCEEDED, work->origin,
                     "it splits one value into more than the limit of %d alternatives; give the "
                     "branches a required key with a constant that tells them apart",
                     LD_MAX_ALTERNATIVES);
    }
    kept->items[count] = clause;
    kept->count = count + 1;
}

/* Leaves in `kept`, which has room, those of the clauses that are not listed and that no other
 * covers. Returns how many at its start have no tag. */
static size_t sift_unlisted(struct ld_schema_workspace *work, ld_clause_array clauses,
                            ld_clause_array *kept) {
    struct ld_tagged *items = LD_WORK_NEW(work, struct ld_tagged, clauses.count);
    size_t count = 0;
    for (size_t i = 0; i < clauses.count; i++) {
        items[count] = (struct ld_tagged){clauses.items[i], (uint32_t)i, 0};
        count += !ld_clause_is_listed(clauses.items[i]);
    }
    size_t next = 0;
    for (size_t end = ld_sort_by_tag(work, items, count); next < end; next++) {
        sift(work, kept, 0, items[next].clause);
    }
    size_t untagged = kept->count;
    while (next < count) {
        size_t start = kept->count;
        for (size_t end = ld_tag_end(items, count, next); next < end; next++) {
            if (!is_covered(work, kept->items, untagged, items[next].clause)) {
                sift(work, kept, start, items[next].clause);
            }
        }
    }
    return untagged;
}

struct ld_clauses ld_union_finish(struct ld_schema_workspace *work, struct ld_union *sum) {
    ld_clause_array added = sum->added;
    if (added.count <= 1) {
        return (struct ld_clauses){added.items, added.count};
    }
    ld_clause_array others = {LD_WORK_NEW(work, const struct ld_clause *, added.count), 0,
                              added.count};
    size_t untagged = sift_unlisted(work, added, &others);
    LD_ARRAY(struct ld_word *) words = {0};
    size_t points = 0;
    for (size_t i = 0; i < added.count; i++) {
        const struct ld_clause *clause = added.items[i];
        if (ld_clause_is_listed(clause) && !is_covered(work, others.items, untagged, clause)) {
            for (size_t j = 0; j < clause->words.count; j++) {
                LD_WORK_PUSH(work, &words, clause->words.items[j]);
            }
            added.items[points] = clause;
            points += clause->type == LD_JSON_NUMBER;
        }
    }
    ld_work_sort(work, added.items, points, sizeof *added.items, ld_compare_points);
    size_t count = 0;
    for (size_t i = 0; i < points; i++) {
        added.items[count] = added.items[i];
        count += count == 0 || added.items[count] != added.items[count - 1];
    }
    if (words.count > 0) {
        added.items[count++] = ld_clause_of_words(work, words.items, words.count);
    }
    memcpy(added.items + count, others.items, others.count * sizeof *others.items);
    return (struct ld_clauses){added.items, count + others.count};
}
