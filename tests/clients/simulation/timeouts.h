/* Random calls by a client whose timeout is shorter than the faults that it meets. */
#pragma once

#include <logitd/client.h>

/* What the runs have met, to show that agreement meant something. */
struct timeout_counts {
    size_t succeeded;
    size_t timed_out;
    size_t unavailable;
    size_t exhausted;
};

/* Makes the calls, and then repeats in this process those that succeeded. The results must be the
 * same, so those that failed have left no trace. No call may outlast its time, and once the faults
 * are over none may fail. */
void play_with_timeouts(uint64_t seed, struct timeout_counts *counts);
