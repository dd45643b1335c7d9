#include "cli/load/totals.h"

void ld_totals_traffic(struct ld_totals *totals, const logitd_statistics *now,
                       const logitd_statistics *before) {
    logitd_statistics *sum = &totals->traffic;
    sum->sent_bytes += now->sent_bytes - before->sent_bytes;
    sum->received_bytes += now->received_bytes - before->received_bytes;
    sum->inline_rows += now->inline_rows - before->inline_rows;
    sum->shared_rows += now->shared_rows - before->shared_rows;
    sum->sparse_rows += now->sparse_rows - before->sparse_rows;
    sum->resent_rows += now->resent_rows - before->resent_rows;
}

void ld_totals_merge(struct ld_totals *into, const struct ld_totals *from) {
    into->steps += from->steps;
    into->tokens += from->tokens;
    into->finished_sequences += from->finished_sequences;
    into->unsent_steps += from->unsent_steps;
    ld_totals_traffic(into, &from->traffic, &(logitd_statistics){0});
    ld_histogram_merge(&into->latency, &from->latency);
    ld_histogram_merge(&into->empty_round_trip, &from->empty_round_trip);
    into->moves += from->moves;
    into->answered_tokens += from->answered_tokens;
    into->checked_tokens += from->checked_tokens;
    into->wrong_sequences += from->wrong_sequences;
    into->failed_rows += from->failed_rows;
    into->lost_streams += from->lost_streams;
    if (into->first_fault.code == LD_OK) {
        into->first_fault = from->first_fault;
    }
}
