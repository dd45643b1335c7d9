#include "cli/program.h"

#include "cli/catalog/commands.h"

const struct ld_command *const ld_commands[] = {&ld_serve_command,        &ld_check_command,
                                                &ld_load_command,         &ld_catalog_build_command,
                                                &ld_catalog_info_command, NULL};

void ld_help_program(FILE *stream) {
    fputs("logitd turns logits into tokens for inference engines.\n\n"
          "Usage: logitd COMMAND [FLAG...]\n"
          "       logitd COMMAND --help\n"
          "       logitd --version\n\n",
          stream);
    for (size_t i = 0; ld_commands[i] != NULL; i++) {
        fprintf(stream, "  %-15s%s\n", ld_commands[i]->name, ld_commands[i]->summary);
    }
}
