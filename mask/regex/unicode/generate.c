/* A build tool: reads the Unicode Character Database and writes the tables of tables.h as C.
 *
 *     generate DATABASE_FOLDER OUTPUT_FILE */
#include <ctype.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/bitset.h"
#include "base/utf8.h"
#include "mask/regex/unicode/tables.h"

enum {
    CHARACTERS = LD_MAX_CHARACTER + 1,
    WORDS = CHARACTERS / 32,
    MAX_FIELDS = 8,
    MAX_NAMES = 4096,
    NAME_SIZE = 64,
};

struct unicode_set {
    uint32_t members[WORDS];
    uint32_t start; /* of its ranges, once they are written */
    uint32_t count;
};

struct name {
    char text[NAME_SIZE];
    struct unicode_set *set;
};

/* A line of the database. Fields that it lacks are empty. */
struct unicode_record {
    char *fields[MAX_FIELDS];
    uint32_t first; /* the first field, where that is a character or a range */
    uint32_t last;
};

static struct name names[MAX_NAMES];
static size_t name_count;
static uint32_t next_case[CHARACTERS];
static uint32_t folding[CHARACTERS];
static struct ld_unicode_composition compositions[CHARACTERS];

static struct name name_of(const char *prefix, const char *text) {
    struct name name = {0};
    size_t size = (size_t)snprintf(name.text, NAME_SIZE, "%s", prefix);
    for (; *text != '\0' && size < NAME_SIZE - 1; text++) {
        if (isalnum((unsigned char)*text)) {
            name.text[size++] = (char)tolower((unsigned char)*text);
        }
    }
    return name;
}

static struct unicode_set *find_set(const char *prefix, const char *text) {
    struct name name = name_of(prefix, text);
    for (size_t i = 0; i < name_count; i++) {
        if (strcmp(names[i].text, name.text) == 0) {
            return names[i].set;
        }
    }
    return NULL;
}

static void add_name(const char *prefix, const char *text, struct unicode_set *set) {
    if (set == NULL || name_count == MAX_NAMES) {
        errx(EXIT_FAILURE, "no room for the property %s%s", prefix, text);
    }
    names[name_count] = name_of(prefix, text);
    names[name_count++].set = set;
}

static struct unicode_set *set_named(const char *prefix, const char *text) {
    struct unicode_set *set = find_set(prefix, text);
    if (set == NULL) {
        set = calloc(1, sizeof *set);
        add_name(prefix, text, set);
    }
    return set;
}

static void add_members(struct unicode_set *set, const struct unicode_record *record) {
    for (uint32_t character = record->first; character <= record->last; character++) {
        ld_bitset_add(set->members, character);
    }
}

static char *trim(char *text) {
    text += strspn(text, " ");
    for (size_t size = strlen(text); size > 0 && text[size - 1] == ' '; size--) {
        text[size - 1] = '\0';
    }
    return text;
}

static void read_file(const char *path, void (*take)(struct unicode_record *)) {
    FILE *file = fopen(path, "r");
    if (file == NULL) {
        err(EXIT_FAILURE, "%s", path);
    }
    for (char line[1024]; fgets(line, sizeof line, file) != NULL;) {
        char *end = line + strcspn(line, "#\r\n");
        *end = '\0';
        struct unicode_record record;
        char *rest = line;
        for (size_t i = 0; i < MAX_FIELDS; i++) {
            record.fields[i] = rest == NULL ? end : trim(strsep(&rest, ";"));
        }
        record.first = (uint32_t)strtoul(record.fields[0], &rest, 16);
        record.last = *rest == '.' ? (uint32_t)strtoul(rest + 2, NULL, 16) : record.first;
        if (*record.fields[1] != '\0') {
            take(&record);
        }
    }
    fclose(file);
}

static void take_category(struct unicode_record *record) {
    const char *category = record->fields[1];
    add_members(set_named("gc=", category), record);
    add_members(set_named("gc=", (char[]){category[0], '\0'}), record);
    if (category[0] == 'L' && strchr("ult", category[1]) != NULL) {
        add_members(set_named("gc=", "LC"), record);
    }
    if (strcmp(category, "Cn") != 0) {
        add_members(set_named("", "Assigned"), record);
    }
}

static void take_script(struct unicode_record *record) {
    add_members(set_named("sc=", record->fields[1]), record);
    add_members(set_named("scx=", record->fields[1]), record);
}

/* The scripts listed replace a character's own. */
static void take_script_extensions(struct unicode_record *record) {
    for (size_t i = 0; i < name_count; i++) {
        if (strncmp(names[i].text, "scx=", 4) == 0) {
            for (uint32_t character = record->first; character <= record->last; character++) {
                ld_bitset_remove(names[i].set->members, character);
            }
        }
    }
    for (char *rest = record->fields[1]; rest != NULL;) {
        add_members(set_named("scx=", strsep(&rest, " ")), record);
    }
}

static void take_binary_property(struct unicode_record *record) {
    if (*record->fields[2] == '\0' && strncmp(record->fields[1], "Other_", 6) != 0) {
        add_members(set_named("", record->fields[1]), record);
    }
}

static void take_bidi_class(struct unicode_record *record) {
    add_members(set_named("bc=", record->fields[1]), record);
}

static void take_joining_type(struct unicode_record *record) {
    add_members(set_named("jt=", record->fields[1]), record);
}

static void take_combining_class(struct unicode_record *record) {
    add_members(set_named("ccc=", record->fields[1]), record);
}

/* Only host names ask, and every Python since 3.9 knows Unicode 13. */
static void take_age(struct unicode_record *record) {
    if (strtol(record->fields[1], NULL, 10) <= 13) {
        add_members(set_named("age=", "V13_0"), record);
    }
}

static void take_normalization(struct unicode_record *record) {
    take_binary_property(record);
    if (strcmp(record->fields[1], "NFC_QC") == 0) {
        add_members(set_named("nfcqc=", record->fields[2]), record);
    }
}

/* "Composing" is a set of our own: the characters that normalizing makes of two, and the first of
 * those two. */
static void take_composition(struct unicode_record *record) {
    compositions[record->first].combining_class = (uint8_t)strtoul(record->fields[3], NULL, 10);
    char *second;
    uint32_t first = (uint32_t)strtoul(record->fields[5], &second, 16);
    if (*second == ' ' &&
        !ld_bitset_has(set_named("", "Full_Composition_Exclusion")->members, record->first)) {
        add_members(set_named("", "Composing"), record);
        ld_bitset_add(set_named("", "Composing")->members, first);
        compositions[record->first].first = first;
        compositions[record->first].second = (uint32_t)strtoul(second, NULL, 16);
        compositions[compositions[record->first].second].is_second = true;
    }
}

/* Gives a set that has one of the names all the others. */
static void add_aliases(const char *prefix, char *const *aliases, size_t count) {
    struct unicode_set *set = NULL;
    for (size_t i = 0; i < count && set == NULL; i++) {
        set = find_set(prefix, aliases[i]);
    }
    for (size_t i = 0; i < count && set != NULL; i++) {
        if (*aliases[i] != '\0' && find_set(prefix, aliases[i]) == NULL) {
            add_name(prefix, aliases[i], set);
        }
    }
}

static void take_property_aliases(struct unicode_record *record) {
    add_aliases("", record->fields, MAX_FIELDS);
}

static void take_value_aliases(struct unicode_record *record) {
    if (strcmp(record->fields[0], "gc") == 0) {
        add_aliases("gc=", record->fields + 1, MAX_FIELDS - 1);
    } else if (strcmp(record->fields[0], "sc") == 0) {
        add_aliases("sc=", record->fields + 1, MAX_FIELDS - 1);
        add_aliases("scx=", record->fields + 1, MAX_FIELDS - 1);
    }
}

/* Simple case folding is the mappings of status C and S. */
static void take_folding(struct unicode_record *record) {
    if (strchr("CS", *record->fields[1]) != NULL) {
        uint32_t folded = (uint32_t)strtoul(record->fields[2], NULL, 16);
        next_case[record->first] = next_case[folded] != 0 ? next_case[folded] : folded;
        next_case[folded] = record->first;
        folding[record->first] = folding[folded] = folded;
    }
}

/* The first character from this one on that is a member, or that is not. */
static uint32_t find_next(const struct unicode_set *set, uint32_t character, bool member) {
    while (character < CHARACTERS && ld_bitset_has(set->members, character) != member) {
        bool word_is_alike = set->members[character / 32] == (member ? 0 : UINT32_MAX);
        character += word_is_alike ? 32 - character % 32 : 1;
    }
    return character;
}

static void write_ranges(void) {
    puts("const struct ld_range ld_unicode_ranges[] = {");
    uint32_t written = 0;
    for (size_t i = 0; i < name_count; i++) {
        struct unicode_set *set = names[i].set;
        if (set->count > 0) {
            continue;
        }
        set->start = written;
        for (uint32_t first = find_next(set, 0, true); first < CHARACTERS; written++) {
            uint32_t end = find_next(set, first, false);
            printf("    {0x%X, 0x%X},\n", first, end - 1);
            first = find_next(set, end, true);
        }
        set->count = written - set->start;
    }
    puts("};");
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const struct name *)a)->text, ((const struct name *)b)->text);
}

static void write_properties(void) {
    qsort(names, name_count, sizeof *names, compare_names);
    puts("const struct ld_unicode_property ld_unicode_properties[] = {");
    for (size_t i = 0; i < name_count; i++) {
        printf("    {\"%s\", %u, %u},\n", names[i].text, names[i].set->start, names[i].set->count);
    }
    printf("};\nconst size_t ld_unicode_property_count = %zu;\n", name_count);
}

static void write_cases(void) {
    static uint32_t index_of[CHARACTERS];
    uint32_t count = 0;
    for (uint32_t character = 0; character < CHARACTERS; character++) {
        index_of[character] = count;
        count += next_case[character] != 0;
    }
    puts("const struct ld_unicode_case ld_unicode_cases[] = {");
    for (uint32_t character = 0; character < CHARACTERS; character++) {
        if (next_case[character] != 0) {
            printf("    {0x%X, %u, 0x%X},\n", character, index_of[next_case[character]],
                   folding[character]);
        }
    }
    printf("};\nconst size_t ld_unicode_case_count = %u;\n", count);
}

static void write_compositions(void) {
    puts("const struct ld_unicode_composition ld_unicode_compositions[] = {");
    uint32_t count = 0;
    for (uint32_t character = 0; character < CHARACTERS; character++) {
        struct ld_unicode_composition each = compositions[character];
        if (each.first != 0 || each.combining_class != 0 || each.is_second) {
            printf("    {0x%X, 0x%X, 0x%X, %u, %d},\n", character, each.first, each.second,
                   each.combining_class, each.is_second);
            count++;
        }
    }
    printf("};\nconst size_t ld_unicode_composition_count = %u;\n", count);
}

int main(int count, char **arguments) {
    if (count != 3) {
        errx(EXIT_FAILURE, "usage: generate DATABASE_FOLDER OUTPUT_FILE");
    }
    if (freopen(arguments[2], "w", stdout) == NULL) {
        err(EXIT_FAILURE, "%s", arguments[2]);
    }
    if (chdir(arguments[1]) != 0) {
        err(EXIT_FAILURE, "%s", arguments[1]);
    }
    add_members(set_named("", "Any"), &(struct unicode_record){.last = LD_MAX_CHARACTER});
    add_members(set_named("", "ASCII"), &(struct unicode_record){.last = 0x7F});
    read_file("extracted/DerivedGeneralCategory.txt", take_category);
    read_file("Scripts.txt", take_script);
    read_file("PropertyValueAliases.txt", take_value_aliases);
    read_file("ScriptExtensions.txt", take_script_extensions);
    read_file("PropList.txt", take_binary_property);
    read_file("DerivedCoreProperties.txt", take_binary_property);
    read_file("emoji/emoji-data.txt", take_binary_property);
    read_file("extracted/DerivedBidiClass.txt", take_bidi_class);
    read_file("extracted/DerivedJoiningType.txt", take_joining_type);
    read_file("extracted/DerivedCombiningClass.txt", take_combining_class);
    read_file("DerivedAge.txt", take_age);
    read_file("DerivedNormalizationProps.txt", take_normalization);
    read_file("UnicodeData.txt", take_composition);
    read_file("PropertyAliases.txt", take_property_aliases);
    read_file("CaseFolding.txt", take_folding);

    puts("/* Generated from the Unicode Character Database, (c) Unicode, Inc. */");
    puts("#include \"mask/regex/unicode/tables.h\"");
    write_ranges();
    write_properties();
    write_cases();
    write_compositions();
    if (fclose(stdout) != 0) {
        err(EXIT_FAILURE, "%s", arguments[2]);
    }
    return EXIT_SUCCESS;
}
