#include <stdio.h>

#include "cli/catalog/commands.h"

void ld_catalog_print(const struct ld_catalog *catalog) {
    const struct ld_catalog_facts *facts = ld_catalog_facts(catalog);
    size_t size = ld_catalog_file(catalog).size;
    printf("items:    %u%s\ntuples:   %u\nlength:   %u", facts->item_count,
           facts->has_string_ids ? ", with ids that are strings" : "", facts->tuple_count,
           facts->shortest);
    if (facts->longest > facts->shortest) {
        printf(" to %u%s", facts->longest,
               facts->has_prefixes ? "; some begin others, so an end token is needed" : "");
    }
    printf("\ntokens:   0 to %u\nfile:     version %u, %zu bytes, %.1f an item\nhash:     ",
           facts->token_bound - 1, facts->version, size, (double)size / facts->item_count);
    for (size_t i = 0; i < sizeof facts->hash; i++) {
        printf("%02x", facts->hash[i]);
    }
    putchar('\n');
}

static bool take_path(void *path, const char *value, struct ld_error *error) {
    (void)error;
    *(const char **)path = value;
    return true;
}

static enum ld_exit run(int argc, char **argv) {
    const char *path = NULL;
    enum ld_exit status;
    if (!ld_command_parse(&ld_catalog_info_command, argc, argv, &path, &status)) {
        return status;
    }
    struct ld_error error;
    struct ld_catalog *catalog = ld_catalog_load(path, &error);
    if (catalog != NULL && ld_catalog_audit(catalog, &error)) {
        ld_catalog_print(catalog);
    } else {
        ld_error_prefix(&error, "%s", ld_quote(ld_bytes_of(path)).text);
        status = ld_command_fail(&error, LD_EXIT_FAILURE);
    }
    ld_catalog_release(catalog);
    return status;
}

static const struct ld_flag flags[] = {
    {"catalog", "FILE", "The catalog.", false, take_path},
    {0},
};

const struct ld_command ld_catalog_info_command = {
    .name = "catalog info",
    .summary = "Check and describe a catalog",
    .description = "Checks all of a catalog and describes it. Exits with 1 if it is damaged.",
    .variable_prefix = "LOGITD_CATALOG_INFO_",
    .flags = flags,
    .operands = 1,
    .run = run,
};
