/* Which formulas have a finite value: the least fixed point, so that a schema which can only recur
 * for ever has none. A clause waits on the formulas inside it and a formula on its clauses, and
 * news travels along those links once. Nothing here recurs, however long the chains of references.
 */
#include "mask/schema/finish/finish.h"

struct ld_waiter {
    struct ld_waiter *next;
    const struct ld_clause *clause; /* one that waits on a formula */
    bool is_necessary;
    struct ld_formula *formula; /* one that waits on a clause */
};

struct value_search {
    struct ld_schema_workspace *work;
    ld_clause_array unexplored;
    ld_formula_array news; /* inhabited, with waiters that have not been told */
};

static bool is_inhabited(struct ld_schema_workspace *work, struct ld_formula *formula) {
    return ld_formula_resolve(work, formula)->is_inhabited;
}

static void add_waiter(struct ld_schema_workspace *work, struct ld_waiter **list,
                       struct ld_waiter waiter) {
    waiter.next = *list;
    *list = LD_WORK_NEW(work, struct ld_waiter, 1);
    **list = waiter;
}

/* ---- Counting ---- */

static uint64_t count_members(struct ld_schema_workspace *work, const struct ld_clause *objects) {
    uint64_t count = 0;
    ld_work_charge(work, objects->members.count / 8);
    for (size_t i = 0; i < objects->members.count; i++) {
        count += is_inhabited(work, objects->members.items[i].value);
    }
    return count;
}

/* An object whose own keys are too few for its minimum stays open. */
bool ld_class_is_kept(struct ld_schema_workspace *work, const struct ld_clause *objects,
                      const struct ld_class *class) {
    if (class->value == work->anything && ld_clause_will_close(work, objects) &&
        count_members(work, objects) >= objects->min) {
        return false;
    }
    return is_inhabited(work, class->value) && ld_class_count(work, objects, class, 1) > 0;
}

static bool has_keys_enough(struct ld_schema_workspace *work, const struct ld_clause *objects) {
    uint64_t count = count_members(work, objects);
    for (size_t i = 0; i < objects->classes.count && count < objects->min; i++) {
        const struct ld_class *class = &objects->classes.items[i];
        if (is_inhabited(work, class->value)) {
            count += ld_class_count(work, objects, class, objects->min - count);
        }
    }
    return count >= objects->min;
}

static bool meets_witnesses(struct ld_schema_workspace *work, const struct ld_clause *clause) {
    struct ld_clause objects = *clause;
    ld_witnesses_divide_classes(work, &objects);
    unsigned met = 0;
    for (size_t i = 0; i < objects.classes.count; i++) {
        const struct ld_class *class = &objects.classes.items[i];
        for (unsigned bit = 1; bit < 1U << objects.witnesses.count; bit *= 2) {
            if (is_inhabited(work, ld_witnesses_value(work, &objects, class, bit)) &&
                ld_class_count(work, &objects, class, 1) > 0) {
                met |= bit;
            }
        }
    }
    return met + 1 == 1U << objects.witnesses.count;
}

/* ---- News ---- */

static void announce(struct value_search *search, struct ld_formula *formula) {
    if (!formula->is_inhabited && formula->waiters != NULL) {
        LD_WORK_PUSH(search->work, &search->news, formula);
    }
    formula->is_inhabited = true;
}

static void reconsider(struct value_search *search, const struct ld_clause *clause) {
    struct ld_schema_workspace *work = search->work;
    struct ld_clause_status *status = clause->status;
    if (status->is_inhabited || status->missing > 0) {
        return;
    }
    status->is_inhabited = clause->type == LD_JSON_ARRAY ||
                           ((clause->min == 0 || has_keys_enough(work, clause)) &&
                            (clause->witnesses.count == 0 || meets_witnesses(work, clause)));
    for (struct ld_waiter *waiter = status->waiters; waiter != NULL && status->is_inhabited;
         waiter = waiter->next) {
        announce(search, waiter->formula);
    }
}

static void spread_news(struct value_search *search) {
    while (search->news.count > 0) {
        struct ld_formula *formula = search->news.items[--search->news.count];
        for (struct ld_waiter *waiter = formula->waiters; waiter != NULL; waiter = waiter->next) {
            waiter->clause->status->missing -= waiter->is_necessary;
            reconsider(search, waiter->clause);
        }
    }
}

/* ---- Exploring ---- */

static void reach(struct value_search *search, struct ld_formula *formula) {
    struct ld_schema_workspace *work = search->work;
    formula->is_reached = true;
    formula->placed = ld_place(work, ld_formula_expand(work, formula));
    for (size_t i = 0; i < formula->placed.count; i++) {
        const struct ld_clause *clause = formula->placed.items[i];
        struct ld_clause_status *status = clause->status;
        if (clause->type != LD_JSON_ARRAY && clause->type != LD_JSON_OBJECT) {
            status->is_inhabited = true;
        } else if (!status->is_reached) {
            status->is_reached = true;
            LD_WORK_PUSH(work, &search->unexplored, clause);
        }
        formula->is_inhabited |= status->is_inhabited;
        if (!formula->is_inhabited) {
            add_waiter(work, &status->waiters, (struct ld_waiter){.formula = formula});
        }
    }
}

/* How much a clause depends on a value inside it. */
enum need {
    SPARE,
    USEFUL,
    NECESSARY,
};

static void depend(struct value_search *search, const struct ld_clause *clause,
                   struct ld_formula *formula, enum need need) {
    formula = ld_formula_resolve(search->work, formula);
    if (!formula->is_reached) {
        reach(search, formula);
    }
    if (need != SPARE && !formula->is_inhabited) {
        clause->status->missing += need == NECESSARY;
        add_waiter(search->work, &formula->waiters,
                   (struct ld_waiter){.clause = clause, .is_necessary = need == NECESSARY});
    }
}

static void explore_array(struct value_search *search, const struct ld_clause *arrays) {
    for (size_t i = 0; i <= arrays->prefix.count; i++) {
        depend(search, arrays, ld_clause_item(arrays, i), i < arrays->min ? NECESSARY : SPARE);
    }
    for (unsigned bits = 1; bits < 1U << arrays->witnesses.count; bits++) {
        depend(search, arrays, ld_witnesses_value(search->work, arrays, NULL, bits),
               (bits & (bits - 1)) == 0 ? NECESSARY : SPARE);
    }
}

static void explore_object(struct value_search *search, const struct ld_clause *clause) {
    struct ld_clause objects = *clause;
    ld_witnesses_divide_classes(search->work, &objects);
    enum need optional = objects.min > 0 || objects.witnesses.count > 0 ? USEFUL : SPARE;
    for (size_t i = 0; i < objects.members.count; i++) {
        const struct ld_member *member = &objects.members.items[i];
        depend(search, clause, member->value, member->required ? NECESSARY : optional);
    }
    for (size_t i = 0; i < objects.classes.count; i++) {
        for (unsigned bits = 0; bits < 1U << objects.witnesses.count; bits++) {
            const struct ld_class *class = &objects.classes.items[i];
            depend(search, clause, ld_witnesses_value(search->work, &objects, class, bits),
                   optional);
        }
    }
}

void ld_inhabit(struct ld_schema_workspace *work, struct ld_formula *root) {
    struct value_search search = {.work = work};
    reach(&search, ld_formula_resolve(work, root));
    while (search.unexplored.count > 0) {
        const struct ld_clause *clause = search.unexplored.items[--search.unexplored.count];
        ld_work_charge(work, 1 + (clause->members.count + clause->prefix.count) / 4);
        (clause->type == LD_JSON_ARRAY ? explore_array : explore_object)(&search, clause);
        reconsider(&search, clause);
        spread_news(&search);
    }
}
