/* Tells tokenizer files apart by their first bytes, and reads a model's configs after them. */
#include <ctype.h>

#include "mask/vocabulary/reading.h"

/* The tag of a SentencePiece model's first piece is a line feed, but the piece's sizes and fields
 * include control bytes that no text has. */
static bool is_sentencepiece(struct ld_bytes file) {
    enum {
        FIRST_PIECE_SIZE = 64
    };
    for (size_t i = 1; file.data[0] == '\n' && i < file.size && i < FIRST_PIECE_SIZE; i++) {
        if (file.data[i] < ' ' && !isspace(file.data[i])) {
            return true;
        }
    }
    return false;
}

bool ld_read_tokenizer(struct ld_tokenizer_reading *reading, struct ld_bytes file) {
    if (file.size > 0 && file.size <= LD_MAX_TOKENIZER_FILE_SIZE && is_sentencepiece(file)) {
        return ld_read_sentencepiece(reading, file);
    }
    if (!ld_check_text_file(reading, file)) {
        return false;
    }
    return ld_skip_leading_space(file).data[0] == '{' ? ld_read_tokenizer_json(reading, file)
                                                      : ld_read_tiktoken(reading, file);
}

static bool read_config_file(struct ld_tokenizer_reading *reading, const char *name,
                             struct ld_bytes file, const struct ld_json **object) {
    if (file.size > 0 && (*object = ld_read_config_object(reading, file)) == NULL) {
        ld_error_prefix(reading->error, "%s", name);
        return false;
    }
    return true;
}

struct ld_vocabulary *ld_vocabulary_parse(struct ld_bytes file,
                                          const struct ld_vocabulary_options *options,
                                          struct ld_error *error) {
    struct ld_tokenizer_reading reading = ld_reading_start(error);
    struct ld_vocabulary_options completed = *options;
    struct ld_config_files files = options->config_files;
    struct ld_model_config config = {0};
    bool read =
        ld_read_tokenizer(&reading, file) &&
        read_config_file(&reading, "generation_config.json", files.generation,
                         &config.generation) &&
        read_config_file(&reading, "config.json", files.model, &config.model) &&
        read_config_file(&reading, "tokenizer_config.json", files.tokenizer, &config.tokenizer) &&
        ld_read_config(&reading, &config, &completed);
    return ld_reading_finish(&reading, read, &completed);
}
