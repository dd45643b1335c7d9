#include "mask/charges.h"

enum {
    LEAST_PRICE = 8 << 10,
    /* A machine's table has a price in the low bits, and above them how many came before it. */
    PRICE_BITS = 40,
};

struct ld_receipt {
    struct ld_entry entry;
    uint64_t price; /* as in the table, so a later one is greater */
};

/* Returns 0 if the state has none. States are told apart by 63 bits of hash: a collision would only
 * misplace a charge. */
static uint64_t price_of(struct ld_charges *charges, struct ld_machine *machine, ld_state state) {
    uint64_t hash = ld_hash(&state, sizeof state);
    struct ld_probe probe = ld_table_probe(&machine->prices, hash);
    if (ld_table_next(&machine->prices, &probe)) {
        return probe.value;
    }
    uint64_t price = (uint64_t)machine->prices.count << PRICE_BITS | charges->unpriced;
    if (charges->unpriced < LEAST_PRICE ||
        !ld_meter_allocated(&machine->meter, ld_table_insert(&machine->prices, hash, price))) {
        return 0;
    }
    charges->unpriced = 0;
    return price;
}

/* The machine outlives the receipt, so its address names it. Returns a reference, or NULL. */
static struct ld_receipt *receipt_for(struct ld_cache *account, const struct ld_machine *machine,
                                      uint64_t price) {
    struct ld_receipt *receipt = malloc(sizeof *receipt);
    if (receipt == NULL) {
        return NULL;
    }
    uint64_t words[] = {(uintptr_t)machine, price};
    *receipt = (struct ld_receipt){
        {ld_key_of(words, sizeof words), price % (UINT64_C(1) << PRICE_BITS), .destroy = free},
        price};
    return ld_cache_add(account, &receipt->entry);
}

void ld_charges_reach(struct ld_charges *charges, struct ld_machine *machine, ld_state state,
                      size_t length) {
    struct ld_meter *meter = &machine->meter;
    if (charges->account == NULL || state == LD_DEAD || !ld_meter_ok(meter)) {
        return;
    }
    /* A state that stands for a history is built after those of its start. An earlier price is thus
     * that of a loop, which has been charged before. */
    size_t count = charges->lines.count;
    uint64_t price = price_of(charges, machine, state);
    if (price <= (count == 0 ? 0 : charges->lines.items[count - 1].receipt->price) ||
        !ld_meter_allocated(meter, LD_ARRAY_RESERVE(&charges->lines, 1))) {
        return;
    }
    struct ld_receipt *receipt = receipt_for(charges->account, machine, price);
    if (ld_meter_allocated(meter, receipt != NULL)) {
        charges->lines.items[charges->lines.count++] = (struct ld_charges_line){receipt, length};
    }
}

void ld_charges_rewind(struct ld_charges *charges, size_t length) {
    while (charges->lines.count > 0 &&
           charges->lines.items[charges->lines.count - 1].length > length) {
        ld_entry_release(&charges->lines.items[--charges->lines.count].receipt->entry);
    }
}

bool ld_charges_fork(struct ld_charges *copy, const struct ld_charges *charges) {
    /* Each of many beams would otherwise put the whole of one costly mask in a price. */
    size_t unpriced = charges->unpriced < LEAST_PRICE ? charges->unpriced : LEAST_PRICE;
    *copy = (struct ld_charges){charges->account, .unpriced = unpriced};
    bool copied = LD_ARRAY_APPEND(&copy->lines, charges->lines.items, charges->lines.count);
    for (size_t i = 0; i < copy->lines.count; i++) {
        ld_entry_retain(&copy->lines.items[i].receipt->entry);
    }
    return copied;
}

void ld_charges_free(struct ld_charges *charges) {
    ld_charges_rewind(charges, 0);
    free(charges->lines.items);
}
