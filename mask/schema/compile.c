/* A schema is compiled in three stages, each with a folder:
 *
 *   read/    turns subschemas into formulas, as references reach them;
 *   logic/   expands a formula into a union of clauses, one level of value at a time;
 *   finish/  finds which clauses have a value, and copies those out as shapes.
 *
 * The folder review/ is no stage: it explains a schema to its author. */
#include "mask/schema/finish/finish.h"
#include "mask/schema/read/mistakes.h"
#include "mask/schema/read/subschema.h"
#include "mask/schema/review/blame.h"

static const struct ld_schema *compile(struct ld_schema_workspace *work, struct ld_bytes text,
                                       struct ld_arena *arena) {
    ld_work_parse(work, text);
    struct ld_error mistake;
    if (ld_find_mistake(work->document, work->document, &mistake)) {
        ld_work_fail(work, mistake.code, work->document, "%s", mistake.message);
    }
    ld_formulas_begin(work);
    struct ld_formula *root =
        ld_formula_resolve(work, ld_formula_reference(work, ld_site_of_document(work)));
    ld_inhabit(work, root);
    if (!root->is_inhabited) {
        work->is_blaming = true;
        struct ld_blame blame = ld_blame_for(work, ld_site_of_document(work));
        ld_work_charge(work, 0);
        work->is_blaming = false;
        ld_work_fail(work, LD_INVALID_ARGUMENT, blame.place, "%s", blame.reason.message);
    }
    return ld_emit(work, root, arena);
}

static const struct ld_schema *try_compile(struct ld_schema_workspace *work, struct ld_bytes text,
                                           struct ld_arena *arena) {
    if (setjmp(work->escape) != 0) {
        return NULL;
    }
    return compile(work, text, arena);
}

const struct ld_schema *ld_schema_compile(struct ld_bytes text, struct ld_schema_options options,
                                          struct ld_pool *pool, struct ld_arena *arena,
                                          struct ld_meter *meter) {
    struct ld_schema_workspace work = {.options = options, .pool = pool, .meter = meter};
    const struct ld_schema *schema = try_compile(&work, text, arena);
    /* A search for the reason that goes past a limit, or into a faulty part, changes no verdict. */
    enum ld_code code = meter->error.code;
    if (work.is_blaming && code != LD_CANCELLED && code != LD_EXHAUSTED) {
        ld_error_set(&meter->error, LD_INVALID_ARGUMENT, "the schema: " LD_NO_VALUE);
    }
    ld_work_free(&work);
    return schema;
}
