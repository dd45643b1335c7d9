/* The clauses of a schema's disjunctive normal form, and their algebra.
 *
 * A clause is all the conditions on values of one type, with formulas for the values inside:
 * {"type": ["string", "null"], "minLength": 2} is a clause of strings and one of null. Equal
 * clauses are one, and NULL is the empty one. Empty clauses of scalars are always noticed; those of
 * arrays and objects where that is cheap, with the rest left to the last stage. */
#pragma once

#include "mask/schema/logic/formula.h"

#define LD_MAX_KEY_CLASSES 256

/* The rank of a key that no `properties` lists. */
#define LD_UNLISTED UINT32_MAX

struct ld_member {
    struct ld_word *name;
    struct ld_formula *value;
    uint32_t rank;     /* its place in the schema's order */
    uint16_t required; /* a bool without padding */
    uint16_t order;    /* bits of enum ld_order */

    /* For a key without values: the member whose name may be spelt so. */
    const struct ld_word *alias_of;
};

/* Sorted by the name's id. */
struct ld_members {
    const struct ld_member *items;
    size_t count;
};

struct ld_class {
    uint64_t keys; /* an ld_term without padding */
    struct ld_formula *value;
};

/* Some item from the index `first` on has the value. Or some key has, which matches `keys` and is
 * no member of `outside`. */
struct ld_witness {
    uint32_t first;
    ld_term keys;
    const struct ld_clause *outside;
    struct ld_formula *value;
    const struct ld_json *origin;
    uint64_t is_placed; /* a bool without padding */
};

#define LD_LIST(type)                                                                              \
    struct {                                                                                       \
        type const *items; /* NOLINT(bugprone-macro-parentheses): a type */                        \
        size_t count;                                                                              \
    }

/* What the last stage finds out about a clause. */
struct ld_clause_status {
    bool is_reached;
    bool is_inhabited;
    uint32_t missing; /* values that it cannot do without, and that are not known to exist */
    struct ld_waiter *waiters;
    struct ld_shape *shape;
    /* How the schema has written a constant number, which hints at how a model will. */
    bool is_written_as_float;
    bool is_written_as_integer;
};

/* Fields that the type has no use for are zero. */
struct ld_clause {
    enum ld_json_type type;
    ld_term term;
    uint32_t min; /* characters, items or keys */
    uint32_t max;
    const struct ld_refusal *refusal; /* if set, it may hold values that it should not */

    const struct ld_numbers *numbers;
    LD_LIST(struct ld_word *) words; /* if any, just these strings, whatever the term and lengths */

    LD_LIST(struct ld_formula *) prefix;
    struct ld_formula *rest;
    const struct ld_json *unique; /* the keyword that asks for it */

    struct ld_members members;
    LD_LIST(struct ld_class) classes; /* every key is in exactly one; members go by their own */

    /* Where objects are to be closed: the schema speaks of other keys, so this one stays open. */
    uint64_t invites_keys; /* a bool without padding */

    LD_LIST(struct ld_witness) witnesses;

    /* The fields above say which clause this is. */
    uint32_t id;
    uint64_t required_bits;         /* bit id % 64 for each required name */
    const struct ld_clause *itself; /* as a list of one */
    struct ld_clause_status *status;
};

typedef LD_ARRAY(const struct ld_clause *) ld_clause_array;

struct ld_union;

void ld_clauses_begin(struct ld_schema_workspace *work);

/* Interns a clause and its lists, or gives NULL if it is plainly empty. Start from a copy of
 * another, such as work->whole[type]. It expands no formula. */
const struct ld_clause *ld_clause_make(struct ld_schema_workspace *work,
                                       const struct ld_clause *plan);

const struct ld_clause *ld_clause_with_refusal(struct ld_schema_workspace *work,
                                               const struct ld_clause *clause,
                                               const struct ld_refusal *refusal);

/* ---- Two clauses of one type ---- */

/* The keys of `a` come first. */
const struct ld_clause *ld_clause_intersect(struct ld_schema_workspace *work,
                                            const struct ld_clause *a, const struct ld_clause *b);

/* Adds what is in `a` and not in `b`, which is from a formula. */
void ld_clause_subtract(struct ld_schema_workspace *work, const struct ld_clause *a,
                        const struct ld_clause *b, struct ld_union *difference);

/* These two may be false for lack of a proof. */
bool ld_clauses_are_disjoint(struct ld_schema_workspace *work, const struct ld_clause *a,
                             const struct ld_clause *b);
bool ld_clause_covers(struct ld_schema_workspace *work, const struct ld_clause *wide,
                      const struct ld_clause *narrow);

/* ---- What each type supplies, for clauses that are neither equal nor whole ---- */

struct ld_algebra {
    /* Brings the plan to its one form. False when it is plainly empty. */
    bool (*tidy)(struct ld_schema_workspace *work, struct ld_clause *plan);

    /* Narrows the plan, a copy of `a` that has the bounds and witnesses of both already. False when
     * that leaves nothing. */
    bool (*narrow)(struct ld_schema_workspace *work, struct ld_clause *plan,
                   const struct ld_clause *b);

    /* Adds the values of `a` that break a rule of `b` other than its `min` and `max`. */
    void (*violate)(struct ld_schema_workspace *work, const struct ld_clause *a,
                    const struct ld_clause *b, struct ld_union *difference);

    bool (*disjoint)(struct ld_schema_workspace *work, const struct ld_clause *a,
                     const struct ld_clause *b);

    /* Bounds and witnesses have been compared already. */
    bool (*covers)(struct ld_schema_workspace *work, const struct ld_clause *wide,
                   const struct ld_clause *narrow);
};

extern const struct ld_algebra ld_number_algebra;
extern const struct ld_algebra ld_string_algebra;
extern const struct ld_algebra ld_array_algebra;
extern const struct ld_algebra ld_object_algebra;

/* ---- Single types ---- */

const struct ld_clause *ld_clause_of_numbers(struct ld_schema_workspace *work,
                                             struct ld_numbers numbers);

/* For qsort and bsearch, over pointers to clauses of one number each. */
int ld_compare_points(const void *a, const void *b);

/* Whether the schema writes the numbers as floats, though they may all be whole. */
static inline bool ld_clause_is_float(const struct ld_clause *numbers) {
    return ld_numbers_are_point(numbers->numbers)
               ? numbers->status->is_written_as_float && !numbers->status->is_written_as_integer
               : !numbers->numbers->is_typed_integer;
}

/* Adds what is left of some numbers without the points, which ascend. */
void ld_clause_puncture(struct ld_schema_workspace *work, const struct ld_clause *numbers,
                        struct ld_clauses points, struct ld_union *difference);

/* Whether it is one number, or a list of strings without a refusal. */
static inline bool ld_clause_is_listed(const struct ld_clause *clause) {
    return clause->numbers != NULL ? ld_numbers_are_point(clause->numbers)
                                   : clause->words.count > 0 && clause->refusal == NULL;
}

/* Sorts the words, which may repeat. */
const struct ld_clause *ld_clause_of_words(struct ld_schema_workspace *work, struct ld_word **words,
                                           size_t count);

/* The strings of a clause, with and without regard to its bounds on length. */
ld_term ld_clause_exact_term(struct ld_schema_workspace *work, const struct ld_clause *strings);
ld_term ld_clause_term(struct ld_schema_workspace *work, const struct ld_clause *strings);

static inline struct ld_formula *ld_clause_item(const struct ld_clause *arrays, size_t index) {
    return index < arrays->prefix.count ? arrays->prefix.items[index] : arrays->rest;
}

/* The arrays that have an item at `index`, with a value that satisfies the formula. */
const struct ld_clause *ld_clause_with_item(struct ld_schema_workspace *work,
                                            const struct ld_clause *arrays, uint32_t index,
                                            struct ld_formula *value);

/* The same arrays, with at least `count` items spelt out in the prefix if there may be as many. */
const struct ld_clause *ld_clause_unroll(struct ld_schema_workspace *work,
                                         const struct ld_clause *arrays, size_t count);

typedef LD_ARRAY(struct ld_class) ld_class_array;

/* Adds keys that are in no class yet. Classes with the same value become one. */
void ld_classes_add(struct ld_schema_workspace *work, ld_class_array *classes, ld_term keys,
                    struct ld_formula *value);

/* Sets the classes of a plan: any value for the keys that match, and `otherwise` for the others. */
void ld_clause_divide_keys(struct ld_schema_workspace *work, struct ld_clause *plan, ld_term keys,
                           struct ld_formula *otherwise);

/* Makes one member of those with one name, sorts them and returns how many are left. It has the
 * first rank and the last value that is not NULL, and is required if any was. */
size_t ld_members_merge(struct ld_schema_workspace *work, struct ld_member *members, size_t count);

/* Whether the options take away the keys of its classes that may have any value. That happens last,
 * so that the branches of an `allOf` do not forbid each other's keys. */
bool ld_clause_will_close(const struct ld_schema_workspace *work, const struct ld_clause *objects);

/* NULL when the name is no member. */
const struct ld_member *ld_clause_member(const struct ld_clause *objects,
                                         const struct ld_word *name);

/* The objects that have the key, with a value that satisfies the formula. */
const struct ld_clause *ld_clause_with_key(struct ld_schema_workspace *work,
                                           const struct ld_clause *objects, struct ld_word *name,
                                           struct ld_formula *value);

/* The same objects, with each of those names among their members. */
const struct ld_clause *ld_clause_with_names(struct ld_schema_workspace *work,
                                             const struct ld_clause *objects,
                                             struct ld_members names);

/* The objects of a branch, in which the keys that `parent` lists without an order have none. */
const struct ld_clause *ld_clause_with_free_keys(struct ld_schema_workspace *work,
                                                 const struct ld_clause *branch,
                                                 const struct ld_clause *parent);

/* Unless one that the plan has requires as much. */
void ld_clause_add_witness(struct ld_schema_workspace *work, struct ld_clause *plan,
                           const struct ld_witness *witness);

const struct ld_clause *ld_clause_with_witness(struct ld_schema_workspace *work,
                                               const struct ld_clause *clause,
                                               struct ld_witness witness);

/* Whether the name is among the keys that a witness speaks of. */
bool ld_witness_admits(struct ld_schema_workspace *work, const struct ld_witness *witness,
                       const struct ld_word *name);

/* Whether a key of the class may meet the witness. */
bool ld_witness_suits(struct ld_schema_workspace *work, const struct ld_witness *witness,
                      const struct ld_class *class);

static inline bool ld_word_matches(struct ld_schema_workspace *work, ld_term term,
                                   const struct ld_word *word) {
    return term == LD_TERM_ANYTHING || ld_term_matches(work->pool, term, word->text);
}
