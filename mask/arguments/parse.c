/* Of the readings that reach the end of the text, the cheapest is taken: Viterbi's algorithm. */
#include "mask/arguments/parse.h"

#include "mask/arguments/transducer.h"

static bool copy_written(const struct ld_written *last, ld_buffer *json, struct ld_meter *meter) {
    size_t size = 0;
    for (const struct ld_written *written = last; written != NULL; written = written->previous) {
        size++;
    }
    if (!ld_meter_allocated(meter, LD_ARRAY_RESERVE(json, size))) {
        return false;
    }
    json->count += size;
    for (size_t end = json->count; last != NULL; last = last->previous) {
        json->items[--end] = last->byte;
    }
    return true;
}

static const struct ld_translation *best_reading(struct ld_transducer *transducer,
                                                 struct ld_bytes text, struct ld_meter *meter) {
    LD_ARRAY(struct ld_translation) before = {0};
    transducer->keeps_written = true;
    ld_transducer_start(transducer);
    for (size_t i = 0; i < text.size && ld_meter_ok(meter); i++) {
        before.count = 0;
        ld_meter_allocated(meter, LD_ARRAY_APPEND(&before, transducer->readings.items,
                                                  transducer->readings.count));
        transducer->readings.count = 0;
        for (size_t j = 0; j < before.count; j++) {
            ld_transducer_read(transducer, before.items[j], text.data[i]);
        }
    }
    free(before.items);
    const struct ld_translation *best = NULL;
    for (size_t i = 0; i < transducer->readings.count && ld_meter_ok(meter); i++) {
        const struct ld_translation *reading = &transducer->readings.items[i];
        if (reading->thread.at == NULL && (best == NULL || reading->cost < best->cost)) {
            best = reading;
        }
    }
    return best;
}

bool ld_arguments_parse(const struct ld_language *language, struct ld_bytes text, ld_buffer *json,
                        struct ld_meter *meter) {
    struct ld_transducer transducer;
    const struct ld_translation *best = ld_transducer_init(&transducer, language, meter)
                                            ? best_reading(&transducer, text, meter)
                                            : NULL;
    bool parsed = best != NULL && copy_written(best->written, json, meter);
    ld_transducer_free(&transducer);
    return parsed;
}
