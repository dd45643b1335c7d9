/* What the stages of one compilation share: scratch memory, the table that makes equal things one,
 * and the way out.
 *
 * Everything that a compilation allocates belongs to its workspace. So a failure of any kind is
 * written to the meter and jumps straight back to ld_schema_compile, and no call returns one. */
#pragma once

#include <setjmp.h>

#include "base/array.h"
#include "base/table.h"
#include "mask/schema/shape.h"

#define LD_JSON_TYPES (LD_JSON_OBJECT + 1)
#define LD_TYPE_BIT(type) (1U << (type))
#define LD_ALL_TYPES (LD_TYPE_BIT(LD_JSON_TYPES) - 1)

/* Of subschemas applied within one another, through references too. It bounds all recursion that
 * the depth of the document does not. */
#define LD_SCHEMA_MAX_DEPTH 1024

/* How the keys that a subschema requires keep their order. These are bits, so that they add up. */
enum ld_order {
    LD_ORDER_NONE = 0,
    LD_ORDER_KEPT = 1,
    LD_ORDER_KEPT_IF_NEW = 2, /* unless what it narrows lists the key and lets it come anywhere */
};

struct ld_formula;
struct ld_clause;

struct ld_schema_workspace {
    struct ld_schema_options options;
    struct ld_pool *pool;
    struct ld_meter *meter;
    jmp_buf escape;

    struct ld_arena arena;
    size_t charged; /* to the meter, for memory that goes with the workspace */
    struct ld_table interned;
    uint32_t last_id;

    const struct ld_json *document;
    bool is_indexed;              /* whether its identifiers have been collected */
    bool has_draft_4;             /* in which 2.0 is no integer */
    bool has_integers;            /* by a `type`, as opposed to constants or multiples */
    bool has_machine_integers;    /* such as "format": "int32", whose readers refuse 2.0 too */
    const struct ld_json *origin; /* the keyword being worked on, for errors to name */
    bool is_in_branch;            /* what is being read need not hold */
    enum ld_order order;          /* of what is being read; it passes through references */
    bool is_blaming; /* no value satisfies the document, and only the reason is sought */
    unsigned depth;

    struct ld_formula *anything;
    struct ld_formula *nothing;
    const struct ld_clause *whole[LD_JSON_TYPES];  /* every value of each type */
    struct ld_formula *of_types[LD_ALL_TYPES + 1]; /* made when first wanted */
};

/* Sets the document. */
void ld_work_parse(struct ld_schema_workspace *work, struct ld_bytes text);

/* Gives the memory back to the meter too. */
void ld_work_free(struct ld_schema_workspace *work);

/* ---- Failing ---- */

/* Leaves with the error that is in the meter. */
_Noreturn void ld_work_abandon(struct ld_schema_workspace *work);

/* Puts "<keyword> at <pointer>: " before the message, where `place` is a value in the document. */
void ld_work_name_place(const struct ld_schema_workspace *work, const struct ld_json *place,
                        struct ld_error *error);

/* Leaves with a message that names the place so. */
__attribute__((format(printf, 4, 5))) _Noreturn void ld_work_fail(struct ld_schema_workspace *work,
                                                                  enum ld_code code,
                                                                  const struct ld_json *place,
                                                                  const char *format, ...);

/* Also leaves when the pool has failed the meter since the last charge. */
static inline void ld_work_charge(struct ld_schema_workspace *work, uint64_t units) {
    if (!ld_meter_work(work->meter, units)) {
        ld_work_abandon(work);
    }
}

/* Counts one level of recursion, which `work->depth--` ends. */
void ld_work_descend(struct ld_schema_workspace *work);

/* ---- Memory ---- */

void *ld_work_allocate(struct ld_schema_workspace *work, size_t count, size_t item_size);
void ld_work_grow(struct ld_schema_workspace *work, void *items_address, size_t *capacity,
                  size_t item_size);

#define LD_WORK_NEW(work, type, count) ((type *)ld_work_allocate(work, count, sizeof(type)))

/* Appends to an LD_ARRAY that lives in the workspace. */
#define LD_WORK_PUSH(work, array, ...)                                                             \
    ((array)->count == (array)->capacity                                                           \
         ? ld_work_grow(work, &(array)->items, &(array)->capacity, sizeof *(array)->items)         \
         : (void)0,                                                                                \
     (array)->items[(array)->count] = (__VA_ARGS__), (void)(array)->count++)

/* qsort, which is skipped for items that are in order already. */
void ld_work_sort(struct ld_schema_workspace *work, void *items, size_t count, size_t item_size,
                  int (*compare)(const void *, const void *));

/* ---- Interning ---- */

enum ld_record_kind {
    LD_RECORD_LIST,
    LD_RECORD_WORD,
    LD_RECORD_NUMBERS,
    LD_RECORD_REFUSAL,
    LD_RECORD_CLAUSE,
    LD_RECORD_FORMULA,
    LD_RECORD_RESTRICTION,
    LD_RECORD_COMPARISON,
    LD_RECORD_TAG,
    LD_RECORD_MEMBER,
    LD_RECORD_WAYPOINT,
    LD_RECORD_IDENTIFIER,
    LD_RECORD_VISIT,
};

/* The one record of its kind that begins with the key, which must have no padding. The rest of its
 * `size` bytes start as zeros, and are for what is worked out about it later. */
void *ld_work_intern(struct ld_schema_workspace *work, enum ld_record_kind kind, const void *key,
                     size_t key_size, size_t size);

/* The one copy of a list, or NULL for an empty one. */
const void *ld_work_intern_list(struct ld_schema_workspace *work, const void *items, size_t count,
                                size_t item_size);

/* True the first time that a walk comes to the place. A walk is named by a new id. */
bool ld_work_visit(struct ld_schema_workspace *work, const struct ld_json *place, uint32_t walk);

/* An interned text: a key, a string constant, a pattern or a URI. */
struct ld_word {
    struct ld_bytes text;
    uint32_t id;       /* lists of words are sorted by it */
    uint32_t position; /* where it last stood in a list of members; may be out of date */
    bool has_pattern;
    ld_term pattern;
    uint32_t dynamic_anchors; /* how many in the document have this name */
    const uint8_t *kept;      /* its copy in the result */
};

struct ld_word *ld_work_word(struct ld_schema_workspace *work, struct ld_bytes text);
