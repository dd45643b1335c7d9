#include "cli/command.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/help.h"

enum {
    MAX_FLAGS = 64,
    FIRST_FLAG = 256, /* getopt_long's code for a command's first flag */
};

static bool take(const struct ld_flag *flag, const char *dashes, const char *name,
                 const char *value, void *settings, struct ld_error *error) {
    if (flag->take(settings, value, error)) {
        return true;
    }
    ld_error_prefix(error, "%s%s %s", dashes, name, ld_quote(ld_bytes_of(value)).text);
    return false;
}

static bool take_variable(const struct ld_command *command, const struct ld_flag *flag,
                          void *settings, struct ld_error *error) {
    struct ld_variable_name name = ld_variable_of(command, flag);
    char *rest = getenv(name.text);
    /* Cutting the variable in place leaves values that last as long as the process. */
    for (const char *value; (value = strsep(&rest, flag->repeats ? ";" : "")) != NULL;) {
        if (*value != '\0' && !take(flag, "", name.text, value, settings, error)) {
            return false;
        }
    }
    return true;
}

static void list_options(const struct ld_command *command, struct option *options) {
    int count = 0;
    for (; command->flags[count].name != NULL; count++) {
        const struct ld_flag *flag = &command->flags[count];
        int argument = flag->placeholder == NULL ? optional_argument : required_argument;
        options[count] = (struct option){flag->name, argument, NULL, FIRST_FLAG + count};
    }
    options[count] = (struct option){"help", no_argument, NULL, 'h'};
}

/* getopt_long takes any unique start of a name, which a later flag could make ambiguous. */
static bool is_spelt_out(const char *word, const struct ld_flag *flag) {
    return strcspn(word + strlen("--"), "=") == strlen(flag->name);
}

/* The flag that a word gives a value to, if it is an operand; or NULL. */
static const struct ld_flag *find_operand(const struct ld_command *command, const char *word,
                                          const bool *given) {
    for (size_t i = 0; i < command->operands && (word[0] != '-' || word[1] == '\0'); i++) {
        if (!given[i]) {
            return &command->flags[i];
        }
    }
    return NULL;
}

/* Returns false with LD_OK when help is asked for. */
static bool take_arguments(const struct ld_command *command, int argc, char **argv, void *settings,
                           bool *given, struct ld_error *error) {
    struct option options[MAX_FLAGS + 2] = {0};
    list_options(command, options);
    while (optind < argc) {
        const char *word = argv[optind];
        const struct ld_flag *operand = find_operand(command, word, given);
        if (operand != NULL) {
            given[operand - command->flags] = true;
            optind++;
            if (!take(operand, "", operand->name, word, settings, error)) {
                return false;
            }
            continue;
        }
        int code = getopt_long(argc, argv, "+:h", options, NULL);
        const struct ld_flag *flag = code < FIRST_FLAG ? NULL : &command->flags[code - FIRST_FLAG];
        if (code == 'h') {
            return false;
        }
        if (flag == NULL || !is_spelt_out(word, flag)) {
            return LD_FAIL(error, LD_INVALID_ARGUMENT, "%s %s; see logitd %s --help",
                           ld_quote(ld_bytes_of(word)).text,
                           code == ':' ? "needs a value" : "is not a flag", command->name);
        }
        if (given[code - FIRST_FLAG] && !flag->repeats) {
            return LD_FAIL(error, LD_INVALID_ARGUMENT, "--%s is given twice", flag->name);
        }
        given[code - FIRST_FLAG] = true;
        if (!take(flag, "--", flag->name, optarg == NULL ? "true" : optarg, settings, error)) {
            return false;
        }
    }
    return true;
}

static bool check_operands(const struct ld_command *command, const bool *given,
                           struct ld_error *error) {
    for (size_t i = 0; i < command->operands; i++) {
        const char *variable = getenv(ld_variable_of(command, &command->flags[i]).text);
        if (!given[i] && (variable == NULL || *variable == '\0')) {
            return LD_FAIL(error, LD_INVALID_ARGUMENT, "the %s is missing; see logitd %s --help",
                           command->flags[i].name, command->name);
        }
    }
    return true;
}

bool ld_command_parse(const struct ld_command *command, int argc, char **argv, void *settings,
                      enum ld_exit *status) {
    bool given[MAX_FLAGS] = {0};
    struct ld_error error = {0};
    bool parsed = take_arguments(command, argc, argv, settings, given, &error) &&
                  check_operands(command, given, &error);
    for (size_t i = 0; parsed && command->flags[i].name != NULL; i++) {
        parsed = given[i] || take_variable(command, &command->flags[i], settings, &error);
    }
    *status = LD_EXIT_SUCCESS;
    if (!parsed && error.code == LD_OK) {
        ld_help_command(command);
    } else if (!parsed) {
        *status = ld_command_fail(&error, LD_EXIT_USAGE);
    }
    return parsed;
}

enum ld_exit ld_command_fail(const struct ld_error *error, enum ld_exit status) {
    fprintf(stderr, "logitd: %s\n", error->message);
    return status;
}
