#include "base/meter.h"

#include <inttypes.h>

bool ld_meter_check(struct ld_meter *meter) {
    if (meter->cancelled != NULL && atomic_load_explicit(meter->cancelled, memory_order_relaxed)) {
        return LD_METER_FAIL(meter, LD_CANCELLED, "%s was cancelled", meter->job);
    }
    if (ld_meter_cold_work(meter) > meter->work_limit) {
        return LD_METER_FAIL(meter, LD_LIMIT_EXCEEDED,
                             "%s takes more than the limit of %" PRIu64 " units of work",
                             meter->job, meter->work_limit);
    }
    if (meter->memory > meter->memory_limit) {
        meter->was_full = true;
        return LD_METER_FAIL(meter, LD_LIMIT_EXCEEDED, "%s takes more than the limit of %zu bytes",
                             meter->job, meter->memory_limit);
    }
    return ld_meter_ok(meter);
}
