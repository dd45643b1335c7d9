#include <stdio.h>

#include "mask/support/array.h"
#include "service/cli/command.h"
#include "service/server/deadlock.h"

static const struct ld_command *const commands[] = {&ld_serve_command, &ld_check_command,
                                                    &ld_load_command};

static void print_usage(FILE *stream) {
    fputs("logitd turns logits into tokens for inference engines.\n\n"
          "Usage: logitd COMMAND [FLAG...]\n"
          "       logitd COMMAND --help\n"
          "       logitd --version\n\n",
          stream);
    for (size_t i = 0; i < LD_COUNT_OF(commands); i++) {
        fprintf(stream, "  %-10s%s\n", commands[i]->name, commands[i]->summary);
    }
}

int main(int argc, char **argv) {
    if (argc < 2) {
        print_usage(stderr);
        return LD_EXIT_USAGE;
    }
    for (size_t i = 0; i < LD_COUNT_OF(commands); i++) {
        if (strcmp(argv[1], commands[i]->name) == 0) {
            ld_skip_deadlock_checks();
            return (int)commands[i]->run(argc - 1, argv + 1);
        }
    }
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0) {
        print_usage(stdout);
        return LD_EXIT_SUCCESS;
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("logitd " LD_VERSION);
        return LD_EXIT_SUCCESS;
    }
    fprintf(stderr, "logitd: %s is not a command; see logitd --help\n",
            ld_quote(ld_bytes_of(argv[1])).text);
    return LD_EXIT_USAGE;
}
