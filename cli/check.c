#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/file.h"
#include "cli/command.h"
#include "cli/values.h"
#include "mask/arguments/styles.h"
#include "mask/explain.h"
#include "mask/samples.h"
#include "mask/schema/review/review.h"
#include "service/wire/decode_constraint.h"
#include "service/wire/unpack.h"

#define MAX_FILE_SIZE ((size_t)64 << 20)

enum {
    USUAL_SAMPLES = 3,
    MOST_SAMPLES = 1000,
};

struct input {
    bool given;
    const char *path; /* NULL when it was given in place */
    struct ld_bytes bytes;
    ld_buffer file;
};

struct settings {
    struct ld_language language;
    struct input constraint;
    const struct ld_constraint_source *decoded; /* from --constraint, in place of `language` */
    struct ld_arena arena;
    struct input text;
    bool styled; /* a flag for schemas alone was given */
    bool is_text_file;
    bool line_end_follows; /* the text, in its file */
    bool has_sample_count;
    uint64_t sample_count;
};

static bool take_in_place(struct input *input, const char *value, struct ld_error *error) {
    if (input->given) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT, "give one constraint, and at most one text");
    }
    input->given = true;
    input->bytes = ld_bytes_of(value);
    return true;
}

static bool take_file(struct input *input, const char *path, struct ld_error *error) {
    if (!take_in_place(input, path, error) ||
        !ld_file_read(AT_FDCWD, strcmp(path, "-") == 0 ? "/dev/stdin" : path, MAX_FILE_SIZE,
                      &input->file, error)) {
        return false;
    }
    input->path = path;
    input->bytes = (struct ld_bytes){input->file.items, input->file.count};
    return true;
}

/* Takes away what an editor adds to a text: a byte order mark, its own kind of line end for LF, and
 * a last line end. Returns whether there was one of those, which then still follows the bytes. */
static bool undo_editor(struct input *input) {
    struct ld_bytes saved = ld_utf8_skip_mark(input->bytes);
    uint8_t *text = input->file.items;
    size_t size = 0;
    for (size_t i = 0; i < saved.size; i++) {
        if (saved.data[i] != '\r') {
            text[size++] = saved.data[i];
        } else if (i + 1 == saved.size || saved.data[i + 1] != '\n') {
            text[size++] = '\n';
        }
    }
    bool has_line_end = size > 0 && text[size - 1] == '\n';
    input->bytes = (struct ld_bytes){text, size - has_line_end};
    return has_line_end;
}

/* Spaces on the last line that is not blank stay, as they may be meant. */
static void drop_last_blank_lines(struct ld_bytes *text) {
    for (size_t i = text->size; i > 0 && isspace(text->data[i - 1]); i--) {
        if (text->data[i - 1] == '\n') {
            text->size = i - 1;
        }
    }
}

static bool take_schema(void *context, const char *path, struct ld_error *error) {
    struct settings *settings = context;
    settings->language.kind = LD_LANGUAGE_JSON_SCHEMA;
    return take_file(&settings->constraint, path, error);
}

static bool take_grammar(void *context, const char *path, struct ld_error *error) {
    struct settings *settings = context;
    settings->language.kind = LD_LANGUAGE_GRAMMAR;
    return take_file(&settings->constraint, path, error);
}

static bool take_structural_tag(void *context, const char *path, struct ld_error *error) {
    struct settings *settings = context;
    settings->language.kind = LD_LANGUAGE_STRUCTURAL_TAG;
    return take_file(&settings->constraint, path, error);
}

static bool take_lark(void *context, const char *path, struct ld_error *error) {
    ((struct settings *)context)->language.is_lark = true;
    return take_grammar(context, path, error);
}

static bool take_regex(void *context, const char *pattern, struct ld_error *error) {
    struct settings *settings = context;
    settings->language.kind = LD_LANGUAGE_REGEX;
    return take_in_place(&settings->constraint, pattern, error);
}

static bool take_regex_file(void *context, const char *path, struct ld_error *error) {
    struct settings *settings = context;
    settings->language.kind = LD_LANGUAGE_REGEX;
    if (!take_file(&settings->constraint, path, error)) {
        return false;
    }
    undo_editor(&settings->constraint);
    drop_last_blank_lines(&settings->constraint.bytes);
    return true;
}

static bool take_message(void *context, const char *path, struct ld_error *error) {
    struct settings *settings = context;
    if (!take_file(&settings->constraint, path, error)) {
        return false;
    }
    struct ld_bytes bytes = settings->constraint.bytes;
    struct ld_slices slices = {&(struct ld_slices_part){bytes.data, bytes.size}, bytes.size > 0};
    struct ld_unpacked unpacked;
    if (!ld_unpack(&logitd__v1__constraint__descriptor, slices, &settings->arena, &unpacked,
                   error) ||
        !ld_check_all_fields(unpacked.message, error)) {
        return false;
    }
    const Logitd__V1__Constraint *message = unpacked.message;
    if (message->kind_case == LOGITD__V1__CONSTRAINT__KIND_CATALOG) {
        return LD_FAIL(error, LD_UNSUPPORTED,
                       "a catalog constrains tokens, so it has no text to check");
    }
    settings->decoded = ld_decode_constraint(message, &settings->arena, error);
    return settings->decoded != NULL;
}

static bool take_text(void *context, const char *text, struct ld_error *error) {
    return take_in_place(&((struct settings *)context)->text, text, error);
}

static bool take_bytes_file(void *context, const char *path, struct ld_error *error) {
    return take_file(&((struct settings *)context)->text, path, error);
}

static bool take_text_file(void *context, const char *path, struct ld_error *error) {
    struct settings *settings = context;
    if (!take_file(&settings->text, path, error)) {
        return false;
    }
    settings->is_text_file = true;
    settings->line_end_follows = undo_editor(&settings->text);
    return true;
}

static struct ld_json_style *style_of(struct settings *settings) {
    settings->styled = true;
    return &settings->language.json_style;
}

static bool take_key_order(void *context, const char *value, struct ld_error *error) {
    static const char *const words[] = {
        [LD_KEY_ORDER_REQUIRED] = "required",
        [LD_KEY_ORDER_SCHEMA] = "schema",
        [LD_KEY_ORDER_ANY] = "any",
    };
    size_t index = 0;
    bool parsed = ld_parse_word(value, words, LD_COUNT_OF(words), &index, error);
    style_of(context)->key_order = (enum ld_key_order)index;
    return parsed;
}

static bool take_whitespace(void *context, const char *value, struct ld_error *error) {
    size_t index = 0;
    bool parsed = ld_parse_word(value, (const char *[]){"bounded", "compact"}, 2, &index, error);
    style_of(context)->compact = index == 1;
    return parsed;
}

static bool take_closed(void *context, const char *value, struct ld_error *error) {
    return ld_parse_switch(value, &style_of(context)->closed, error);
}

static bool take_narrow(void *context, const char *value, struct ld_error *error) {
    return ld_parse_switch(value, &style_of(context)->narrow, error);
}

static bool take_argument_style(void *context, const char *name, struct ld_error *error) {
    return ld_style_named(ld_bytes_of(name), &style_of(context)->arguments, error);
}

static bool take_samples(void *context, const char *value, struct ld_error *error) {
    struct settings *settings = context;
    settings->has_sample_count = true;
    return ld_parse_number(value, 0, MOST_SAMPLES, &settings->sample_count, error);
}

static struct ld_constraint_source source_of(const struct settings *settings) {
    struct ld_constraint_source source = {.language = settings->language};
    source.language.text = settings->constraint.bytes;
    return settings->decoded == NULL ? source : *settings->decoded;
}

static bool explain(const struct settings *settings, struct ld_explanation *explanation,
                    struct ld_error *error) {
    struct ld_constraint_limits limits = ld_constraint_limits_default();
    struct ld_constraint_source source = source_of(settings);
    struct ld_bytes text = settings->text.bytes;
    if (settings->is_text_file && source.language.kind == LD_LANGUAGE_JSON_SCHEMA) {
        /* No JSON output ends in whitespace, so it is the editor's. */
        while (text.size > 0 && isspace(text.data[text.size - 1])) {
            text.size--;
        }
    }
    if (!ld_explain(&source, settings->text.given ? &text : NULL, &limits, explanation, error)) {
        return false;
    }
    if (!settings->line_end_follows || explanation->verdict != LD_INCOMPLETE) {
        return true;
    }
    /* The file's last line end is part of the text if the constraint wants one. */
    struct ld_explanation with_line_end;
    text.size++;
    if (!ld_explain(&source, &text, &limits, &with_line_end, error)) {
        return false;
    }
    if (with_line_end.verdict == LD_MATCH) {
        *explanation = with_line_end;
    }
    return true;
}

static enum ld_exit report(const struct ld_explanation *explanation) {
    if (explanation->verdict == LD_MATCH) {
        puts("The text matches.");
        return LD_EXIT_SUCCESS;
    }
    bool incomplete = explanation->verdict == LD_INCOMPLETE;
    printf("The text does not match at byte %zu (line %u, column %u).\n"
           "  found:    %s\n"
           "  expected: %s\n",
           explanation->offset, explanation->place.line, explanation->place.column,
           incomplete ? "the end of the text" : explanation->found.text, explanation->expected);
    return LD_EXIT_FAILURE;
}

static struct ld_meter review_meter(void) {
    struct ld_constraint_limits limits = ld_constraint_limits_default();
    return (struct ld_meter){.job = "reviewing the schema",
                             .work_limit = limits.compile_work,
                             .memory_limit = limits.constraint_memory};
}

static bool matches_in_any_key_order(struct settings settings) {
    struct ld_error error;
    struct ld_explanation explanation;
    settings.language.json_style.key_order = LD_KEY_ORDER_ANY;
    return explain(&settings, &explanation, &error) && explanation.verdict == LD_MATCH;
}

/* The byte at which a text parts from a schema seldom shows why. */
static void report_cause(const struct settings *settings, const struct ld_language *schema) {
    struct ld_meter meter = review_meter();
    struct ld_error reason;
    enum ld_validity validity =
        schema->json_style.arguments == LD_ARGUMENTS_JSON
            ? ld_schema_validate(schema->text, settings->text.bytes, &meter, &reason)
            : LD_VALIDITY_UNKNOWN;
    if (validity == LD_NOT_VALID) {
        printf("  breaks:   %s\n", reason.message);
    } else if (matches_in_any_key_order(*settings)) {
        puts("It matches with --key-order any.");
    } else if (validity == LD_VALID) {
        printf("Its value is valid, so the fault is in how it is spelt%s.\n",
               schema->json_style.closed ? ", or in a key that --closed rules out" : "");
    }
}

static void print_warning(void *context, const char *warning) {
    (void)context;
    printf("Warning: %s\n", warning);
}

/* On one line, with escapes for what a terminal would not show. */
static void print_sample(void *context, struct ld_bytes text) {
    (void)context;
    fputs("Sample: ", stdout);
    for (size_t i = 0; i < text.size;) {
        struct ld_bytes character = {text.data + i,
                                     ld_utf8_decode(text.data + i, text.size - i).size};
        struct ld_quoted quoted = ld_quote(character);
        if (ld_byte_is_among(text.data[i], "\"\\")) {
            putchar(text.data[i]);
        } else {
            printf("%.*s", (int)strlen(quoted.text) - 2, quoted.text + 1);
        }
        i += character.size;
    }
    putchar('\n');
}

static void print_samples(const struct settings *settings) {
    size_t count = settings->has_sample_count ? settings->sample_count
                   : settings->text.given     ? 0
                                              : USUAL_SAMPLES;
    struct ld_constraint_limits limits = ld_constraint_limits_default();
    struct ld_constraint_source source = source_of(settings);
    if (count > 0 && ld_make_samples(&source, count, &limits, print_sample, NULL) == 0) {
        puts("No short sample was found.");
    }
}

static enum ld_exit report_supported(const struct settings *settings,
                                     const struct ld_explanation *explanation) {
    struct ld_constraint_source source = source_of(settings);
    const struct ld_language *language = &source.language;
    bool is_schema = language->kind == LD_LANGUAGE_JSON_SCHEMA;
    puts("The constraint is supported.");
    if (is_schema) {
        struct ld_meter meter = review_meter();
        ld_schema_lint(language->text, &meter, print_warning, NULL);
    }
    print_samples(settings);
    enum ld_exit status = settings->text.given ? report(explanation) : LD_EXIT_SUCCESS;
    if (status != LD_EXIT_SUCCESS && is_schema && source.reasoning.end.size == 0) {
        report_cause(settings, language);
    }
    return status;
}

static enum ld_exit check(const struct settings *settings) {
    struct ld_error error;
    struct ld_explanation explanation;
    if (!settings->constraint.given) {
        ld_error_set(
            &error, LD_INVALID_ARGUMENT,
            "give --schema, --grammar, --lark, --regex or --regex-file; see logitd check --help");
    } else if (settings->styled && settings->language.kind != LD_LANGUAGE_JSON_SCHEMA) {
        ld_error_set(&error, LD_INVALID_ARGUMENT,
                     "--style, --closed, --narrow, --key-order and --whitespace need --schema");
    } else if (explain(settings, &explanation, &error)) {
        return report_supported(settings, &explanation);
    } else if (settings->constraint.path != NULL) {
        ld_error_prefix(&error, "%s", ld_quote(ld_bytes_of(settings->constraint.path)).text);
    }
    return ld_command_fail(&error, LD_EXIT_USAGE);
}

static enum ld_exit run(int argc, char **argv) {
    struct settings settings = {0};
    enum ld_exit status;
    if (ld_command_parse(&ld_check_command, argc, argv, &settings, &status)) {
        status = check(&settings);
    }
    free(settings.constraint.file.items);
    free(settings.text.file.items);
    ld_arena_free(&settings.arena);
    return status;
}

static const struct ld_flag flags[] = {
    {"schema", "FILE", "A JSON Schema.", false, take_schema},
    {"grammar", "FILE", "A GBNF or EBNF grammar.", false, take_grammar},
    {"lark", "FILE", "A Lark grammar.", false, take_lark},
    {"regex", "PATTERN", "A regular expression.", false, take_regex},
    {"regex-file", "FILE", "A regular expression, in a file. Blank lines at its end are dropped.",
     false, take_regex_file},
    {"structural-tag", "FILE", "One of XGrammar's structural tags.", false, take_structural_tag},
    {"constraint", "FILE", "Any constraint, as the protocol's binary Constraint message.", false,
     take_message},
    {"text", "TEXT", "A text to try.", false, take_text},
    {"text-file", "FILE",
     "A text to try, in a file as an editor saves it: a byte order mark is dropped, "
     "CRLF and CR count as LF, and the last line end may be left over.",
     false, take_text_file},
    {"bytes-file", "FILE", "A text to try, in a file that is taken byte for byte.", false,
     take_bytes_file},
    {"key-order", "required|schema|any",
     "Which of a JSON object's keys keep the schema's order: the required ones, all or none. "
     "Default: required.",
     false, take_key_order},
    {"whitespace", "bounded|compact", "The whitespace in JSON. Default: bounded.", false,
     take_whitespace},
    {"closed", NULL, "An object with properties has no keys that the schema is silent on.", false,
     take_closed},
    {"narrow", NULL,
     "No exponent under a bound, integers in digits alone, and indents of at most four.", false,
     take_narrow},
    {"style", "NAME", "How a schema's value is written, such as qwen_xml. Default: json.", false,
     take_argument_style},
    {"samples", "COUNT", "How many outputs to make up. Default: 3, or none beside a text.", false,
     take_samples},
    {0},
};

const struct ld_command ld_check_command = {
    .name = "check",
    .summary = "Try a schema, regex or grammar",
    .description = "Says whether a constraint is supported, and whether a text matches it. "
                   "It warns of slips in a schema, and makes up sample outputs. "
                   "Exits with 0 if so, 1 if the text does not match, and 2 if the constraint is "
                   "refused. A FILE of - is standard input.",
    .variable_prefix = "LOGITD_CHECK_",
    .flags = flags,
    .run = run,
};
