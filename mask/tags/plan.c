#include "mask/tags/plan.h"

#include "mask/language.h"

struct ld_recogniser *ld_plan_compile(const struct ld_constraint_source *source,
                                      const struct ld_index *index, struct ld_meter *meter) {
    (void)index;
    if (source->reasoning.end.size > 0 || source->reasoning.has_budget) {
        ld_error_set(&meter->error, LD_UNSUPPORTED, "reasoning is not supported");
        return NULL;
    }
    return ld_language_compile(&source->language, meter);
}
