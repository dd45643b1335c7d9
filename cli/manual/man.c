#include <stdio.h>

#include "cli/command.h"
#include "cli/help.h"
#include "cli/manual/writers.h"
#include "cli/program.h"

static const char opening[] = ".TH LOGITD 1 \"\" \"logitd " LD_VERSION "\" \"User Commands\"\n"
                              ".nh\n"
                              ".ad l\n"
                              ".SH NAME\n"
                              "logitd \\- a sampling service for inference engines\n"
                              ".SH SYNOPSIS\n";

static const char description[] =
    "\\fBlogitd\\fR [\\fICOMMAND\\fR] \\fB\\-\\-help\\fR\n"
    ".br\n"
    "\\fBlogitd \\-\\-version\\fR\n"
    ".SH DESCRIPTION\n"
    "Model workers stream logits to \\fBlogitd\\fR over gRPC.\n"
    "It applies penalties, bans and constraints, and answers with tokens, logprobs and text.\n"
    ".PP\n"
    "A flag that is not given is read from the variable named under it.\n"
    "In a variable, the values of a repeatable flag are separated by semicolons.\n"
    "A \\fISIZE\\fR is a number of bytes, alone or with KiB, MiB or GiB.\n"
    ".SH COMMANDS\n";

static const char ending[] = ".SH EXIT STATUS\n"
                             ".TP\n0\nSuccess.\n"
                             ".TP\n1\nThe command ran, and failed.\n"
                             ".TP\n2\nA flag is wrong, or the flags do not agree.\n"
                             ".SH EXAMPLES\n"
                             ".nf\n"
                             "logitd serve \\-\\-listen unix:/tmp/logitd.sock\n"
                             "logitd load \\-\\-target unix:/tmp/logitd.sock \\-\\-mix json\n"
                             "logitd check \\-\\-schema order.json \\-\\-text\\-file reply.json\n"
                             "logitd catalog build items.csv items.catalog\n"
                             ".fi\n"
                             ".SH SEE ALSO\n"
                             "The whole manual is in \\fI/usr/share/doc/logitd\\fR, or in\n"
                             "\\fIshare/doc/logitd\\fR under another prefix.\n";

/* The zero-width \& keeps a line that starts with a full stop from being read as a request. */
static void write_text(const char *before, const char *text, const char *after) {
    printf("%s\\&", before);
    for (; *text != '\0'; text++) {
        if (*text == '\n') {
            fputs("\n.br\n\\&", stdout);
        } else if (*text == '-' || *text == '\\') {
            fputs(*text == '-' ? "\\-" : "\\e", stdout);
        } else {
            putchar(*text);
        }
    }
    fputs(after, stdout);
}

static void write_synopsis(const struct ld_command *command) {
    write_text("\\fBlogitd ", command->name, "\\fR");
    for (size_t i = 0; i < command->operands; i++) {
        write_text(" [\\fB\\-\\-", command->flags[i].name, "\\fR]");
        write_text(" \\fI", command->flags[i].placeholder, "\\fR");
    }
    puts(" [\\fIFLAG\\fR...]\n.br");
}

static void write_section(const struct ld_command *command) {
    write_text(".SS logitd ", command->name, "\n");
    write_text("", command->description, "\n");
    for (const struct ld_flag *flag = command->flags; flag->name != NULL; flag++) {
        write_text(".TP\n\\fB\\-\\-", flag->name, "\\fR");
        if (flag->placeholder != NULL) {
            write_text(" \\fI", flag->placeholder, "\\fR");
        }
        putchar('\n');
        write_text("", flag->help, "\n");
        write_text(".br\nVariable: ", ld_variable_of(command, flag).text, "\n");
    }
}

void ld_write_man_page(void) {
    fputs(opening, stdout);
    for (size_t i = 0; ld_commands[i] != NULL; i++) {
        write_synopsis(ld_commands[i]);
    }
    fputs(description, stdout);
    for (size_t i = 0; ld_commands[i] != NULL; i++) {
        write_section(ld_commands[i]);
    }
    fputs(ending, stdout);
}
