/* Both forms print one list of figures, so they cannot differ. */
#include "cli/load/report.h"

#include <stdio.h>

#include "base/array.h"

struct figure {
    const char *heading; /* of the group that it starts, or NULL */
    const char *key;
    const char *label;
    double value;
    int decimals;
};

typedef void figure_printer(const struct figure *figure, bool first);

static double ratio(uint64_t amount, double whole) {
    return whole > 0 ? (double)amount / whole : 0;
}

static double microseconds(const struct ld_histogram *histogram, double fraction) {
    return (double)ld_histogram_quantile(histogram, fraction) / 1e3;
}

static void print_figures(const struct ld_load_outcome *outcome, figure_printer *print) {
    const struct ld_totals *totals = &outcome->totals;
    const logitd_statistics *traffic = &totals->traffic;
    double tokens = (double)totals->tokens;
    const struct figure figures[] = {
        {"Throughput", "tokens_per_second", "tokens a second",
         ratio(totals->tokens, outcome->seconds), 0},
        {NULL, "seconds", "seconds", outcome->seconds, 3},
        {NULL, "tokens", "tokens", tokens, 0},
        {NULL, "steps", "steps", (double)totals->steps, 0},
        {NULL, "unsent_steps", "steps due but unsent", (double)totals->unsent_steps, 0},
        {NULL, "finished_sequences", "finished sequences", (double)totals->finished_sequences, 0},

        {"Microseconds a step", "p50_us", "median", microseconds(&totals->latency, 0.5), 1},
        {NULL, "p90_us", "p90", microseconds(&totals->latency, 0.9), 1},
        {NULL, "p99_us", "p99", microseconds(&totals->latency, 0.99), 1},
        {NULL, "p999_us", "p99.9", microseconds(&totals->latency, 0.999), 1},
        {NULL, "max_us", "slowest", microseconds(&totals->latency, 1), 1},
        {NULL, "empty_us", "an empty round trip", microseconds(&totals->empty_round_trip, 0.5), 1},

        {"Traffic", "sent_bytes_per_token", "bytes sent a token",
         ratio(traffic->sent_bytes, tokens), 1},
        {NULL, "received_bytes_per_token", "bytes received a token",
         ratio(traffic->received_bytes, tokens), 1},
        {NULL, "inline_rows", "inline rows", (double)traffic->inline_rows, 0},
        {NULL, "shared_rows", "shared rows", (double)traffic->shared_rows, 0},
        {NULL, "sparse_rows", "sparse rows", (double)traffic->sparse_rows, 0},
        {NULL, "resent_rows", "of those, resent whole", (double)traffic->resent_rows, 0},

        {"Answers, with the warm-up", "answered_tokens", "tokens", (double)totals->answered_tokens,
         0},
        {NULL, "checked_tokens", "checked and right", (double)totals->checked_tokens, 0},
        {NULL, "wrong_sequences", "wrong sequences", (double)totals->wrong_sequences, 0},
        {NULL, "failed_rows", "failed rows", (double)totals->failed_rows, 0},
        {NULL, "moves", "moves to a new stream", (double)totals->moves, 0},
        {NULL, "lost_streams", "lost streams", (double)totals->lost_streams, 0},
    };
    for (size_t i = 0; i < LD_COUNT_OF(figures); i++) {
        print(&figures[i], i == 0);
    }
}

static void print_line(const struct figure *figure, bool first) {
    if (figure->heading != NULL) {
        printf("%s%s\n", first ? "" : "\n", figure->heading);
    }
    printf("  %-24s%14.*f\n", figure->label, figure->decimals, figure->value);
}

static void print_member(const struct figure *figure, bool first) {
    printf("%s\n  \"%s\": %.*f", first ? "{" : ",", figure->key, figure->decimals, figure->value);
}

void ld_report_table(const struct ld_load_outcome *outcome) {
    print_figures(outcome, print_line);
}

void ld_report_json(const struct ld_load_outcome *outcome) {
    print_figures(outcome, print_member);
    puts("\n}");
}
