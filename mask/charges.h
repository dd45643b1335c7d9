/* What one matcher's text costs its account, in the memory of a machine's states.
 *
 * A machine is shared, so a matcher may find its states built: by the sequence that it was forked
 * from, or by one that wrote the same and has gone. It must pay for them all the same, since a
 * replica that rebuilds it will have to build them. So whenever a matcher has grown its machine by
 * some kilobytes, the state that it reaches next gets that as its price. Each matcher that comes to
 * a state with a price holds a receipt for it. Receipts are shared within an account, so eight
 * forks of a long list pay for it once, and go on paying when their parent is closed. */
#pragma once

#include "base/array.h"
#include "base/cache.h"
#include "mask/machine.h"

struct ld_receipt;

struct ld_charges_line {
    struct ld_receipt *receipt; /* a reference */
    size_t length;              /* of the history, when it reached the state */
};

/* With nothing but `account` set, it is empty. */
struct ld_charges {
    struct ld_cache *account; /* whose size is what it is charged; NULL if nobody pays */
    size_t unpriced;          /* growth that is in no price yet */
    LD_ARRAY(struct ld_charges_line) lines;
};

/* For a job, in which the history is about to reach `state` and have `length` tokens. A failure
 * goes to the machine's meter. */
void ld_charges_reach(struct ld_charges *charges, struct ld_machine *machine, ld_state state,
                      size_t length);
void ld_charges_rewind(struct ld_charges *charges, size_t length);

/* Returns false when memory runs out. The copy must be freed either way. */
bool ld_charges_fork(struct ld_charges *copy, const struct ld_charges *charges);
void ld_charges_free(struct ld_charges *charges);
