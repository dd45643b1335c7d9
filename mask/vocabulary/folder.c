/* Finds and reads a tokenizer file, and the config files beside it. */
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "mask/vocabulary/reading.h"

struct loader {
    struct ld_tokenizer_reading reading;
    ld_buffer contents; /* of the file last read */
    int folder;
};

static bool read_file(struct loader *loader, int folder, const char *name,
                      struct ld_bytes *contents) {
    bool whole = ld_file_read(folder, name, LD_MAX_TOKENIZER_FILE_SIZE, &loader->contents,
                              loader->reading.error);
    *contents = (struct ld_bytes){loader->contents.items, loader->contents.count};
    return whole;
}

/* A link that leads nowhere counts as there, so that reading it fails. */
static bool is_there(const struct loader *loader, const char *name) {
    struct stat status;
    return fstatat(loader->folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0;
}

static bool blame(struct loader *loader, const char *name) {
    ld_error_prefix(loader->reading.error, "%s", name);
    return false;
}

static bool load_tokenizer(struct loader *loader, int folder, const char *name) {
    struct ld_bytes contents;
    return read_file(loader, folder, name, &contents) &&
           ld_read_tokenizer(&loader->reading, contents);
}

static bool find_tokenizer(struct loader *loader) {
    static const char *const names[] = {"tokenizer.json", "tokenizer.model", "spiece.model",
                                        "tiktoken.model", "qwen.tiktoken"};
    for (size_t i = 0; i < LD_COUNT_OF(names); i++) {
        if (is_there(loader, names[i])) {
            return load_tokenizer(loader, loader->folder, names[i]) || blame(loader, names[i]);
        }
    }
    return LD_FAIL(loader->reading.error, LD_INVALID_ARGUMENT,
                   "the folder has no tokenizer.json or tokenizer.model; give the path of its "
                   "tokenizer file, or have transformers save a tokenizer.json there");
}

static bool load_object(struct loader *loader, const char *name, const struct ld_json **object) {
    struct ld_bytes contents;
    if (!is_there(loader, name)) {
        return true;
    }
    if (read_file(loader, loader->folder, name, &contents)) {
        *object = ld_read_config_object(&loader->reading, contents);
    }
    return *object != NULL || blame(loader, name);
}

static bool open_parent(struct loader *loader, const char *path) {
    char *copy = ld_arena_copy(&loader->reading.arena, path, strlen(path) + 1, 1);
    if (copy == NULL) {
        return ld_out_of_memory(loader->reading.error);
    }
    loader->folder = open(dirname(copy), O_PATH | O_DIRECTORY | O_CLOEXEC);
    return loader->folder >= 0 || ld_file_fail(loader->reading.error);
}

static bool load(struct loader *loader, const char *path, struct ld_vocabulary_options *options) {
    loader->folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    bool found = loader->folder >= 0
                     ? find_tokenizer(loader)
                     : load_tokenizer(loader, AT_FDCWD, path) && open_parent(loader, path);
    struct ld_model_config config = {0};
    return found && load_object(loader, "generation_config.json", &config.generation) &&
           load_object(loader, "config.json", &config.model) &&
           load_object(loader, "tokenizer_config.json", &config.tokenizer) &&
           ld_read_config(&loader->reading, &config, options);
}

struct ld_vocabulary *ld_vocabulary_load(const char *path,
                                         const struct ld_vocabulary_options *options,
                                         struct ld_error *error) {
    struct loader loader = {.reading = ld_reading_start(error)};
    struct ld_vocabulary_options completed = *options;
    bool loaded = load(&loader, path, &completed);
    if (loader.folder >= 0) {
        close(loader.folder);
    }
    free(loader.contents.items);
    struct ld_vocabulary *vocabulary = ld_reading_finish(&loader.reading, loaded, &completed);
    if (vocabulary == NULL) {
        ld_error_prefix(error, "%s", ld_quote(ld_bytes_of(path)).text);
    }
    return vocabulary;
}
