#include "mask/grammar/lexemes.h"

#include "mask/regex/distance.h"

static struct ld_ending ending_of(const struct ld_chart *chart, struct ld_item item) {
    return chart->network.points.items[item.point].ending;
}

/* The term's matches that start with none of the characters. It keeps its number if it can, and
 * with that its cached tokens. */
static uint32_t without_start(struct ld_pool *pool, uint32_t label, ld_term barred) {
    if (barred == LD_TERM_EMPTY || label == LD_TERM_EMPTY || !ld_label_is_term(label)) {
        return label;
    }
    struct ld_byte_set starts = {0};
    struct ld_byte_set bars = {0};
    ld_term_next_bytes(pool, label, starts.bits);
    ld_term_next_bytes(pool, barred, bars.bits);
    uint32_t shared = 0;
    uint32_t unsure = 0; /* a lead byte starts characters of both kinds */
    for (size_t i = 0; i < LD_COUNT_OF(starts.bits); i++) {
        shared |= starts.bits[i] & bars.bits[i];
        unsure |=
            i < LD_COUNT_OF(starts.bits) / 2 ? starts.bits[i] & ~bars.bits[i] : starts.bits[i];
    }
    if (shared == 0 || unsure == 0) {
        return shared == 0 ? label : LD_TERM_EMPTY;
    }
    ld_term others = ld_term_concat(pool, ld_set_complement(pool, barred), LD_TERM_ANYTHING);
    ld_term rest = ld_term_and(pool, label, others);
    return ld_term_is_empty(pool, rest) ? LD_TERM_EMPTY : rest;
}

/* Whether a lexeme can end a comment that runs to the end of its line, or the output can. */
static bool has_successor(struct ld_chart *chart, struct ld_item comment) {
    size_t mark = chart->reads.count;
    ld_term barred = ending_of(chart, comment).barred;
    bool found = false;
    ld_chart_add_reads(chart, comment);
    for (size_t i = mark; i < chart->reads.count && !found; i++) {
        struct ld_item read = chart->reads.items[i];
        found = read.label == LD_TERM_EMPTY ||
                (!ending_of(chart, read).is_ignored &&
                 without_start(chart->pool, read.label, barred) != LD_TERM_EMPTY);
    }
    chart->reads.count = mark;
    return found;
}

/* Ignored text stands only where a lexeme could. */
void ld_lexemes_close(struct ld_chart *chart, struct ld_item ended) {
    ld_item_array *reads = &chart->reads;
    size_t mark = reads->count;
    ld_chart_add_reads(chart, ended);
    bool has_lexeme = false;
    for (size_t i = mark; i < reads->count && !has_lexeme; i++) {
        has_lexeme =
            reads->items[i].label != LD_TERM_EMPTY && !ending_of(chart, reads->items[i]).is_ignored;
    }
    size_t kept = mark;
    for (size_t i = mark; i < reads->count; i++) {
        struct ld_item read = reads->items[i];
        struct ld_ending ending = ending_of(chart, read);
        bool accepts = read.label == LD_TERM_EMPTY;
        read.label = without_start(chart->pool, read.label, ending_of(chart, ended).barred);
        if (accepts || (read.label != LD_TERM_EMPTY && (has_lexeme || !ending.is_ignored) &&
                        (!ending.needs_successor || has_successor(chart, read)))) {
            reads->items[kept++] = read;
        }
    }
    reads->count = kept;
}

bool ld_lexemes_preempt(const struct ld_chart *chart, ld_item_array *items) {
    size_t kept = 0;
    for (size_t i = 0; i < items->count; i++) {
        struct ld_item item = items->items[i];
        if (item.label == LD_TERM_EPSILON && ending_of(chart, item).preempts) {
            items->items[kept++] = item;
        }
    }
    bool drops = kept > 0 && kept < items->count;
    items->count = drops ? kept : items->count;
    return drops;
}

void ld_lexemes_count_token(struct ld_chart *chart, ld_item_array *items) {
    size_t kept = 0;
    for (size_t i = 0; i < items->count; i++) {
        struct ld_item item = items->items[i];
        struct ld_point end = chart->network.points.items[item.point];
        if (end.ending.budget > 0 && item.label == LD_TERM_EPSILON) {
            item.point = end.turn;
        } else if (end.ending.budget > 0 && end.counts.max > 1) {
            item.point =
                ld_network_counter(&chart->network, item.point,
                                   (struct ld_counts){0, end.counts.max - 1}, chart->pool->meter);
        } else if (end.ending.budget > 0 && ld_term_is_nullable(chart->pool, item.label)) {
            continue;
        } else if (end.ending.budget > 0) {
            item.label = ld_term_nearest_matches(chart->pool, item.label);
        }
        items->items[kept++] = item;
    }
    items->count = kept;
}
