/* The largest things that one sequence may hold. docs/reference/limits.md states them for users. */
#pragma once

#define LD_MAX_HISTORY (1u << 24) /* tokens in a prompt, and in an output */
#define LD_MAX_TEXT_SIZE (1u << 30)
#define LD_MAX_STOP_STRINGS 1024
#define LD_MAX_STOP_STRING_SIZE 4096
#define LD_MAX_STOP_TOKENS 65536
#define LD_MAX_BAD_WORDS (1u << 18)
#define LD_MAX_BAD_WORD_LENGTH 256
#define LD_MAX_FORESEEN_TEXT (1u << 19) /* bytes of banned phrases, under must_finish */
#define LD_MAX_BREAKERS 256
#define LD_MAX_BREAKER_SIZE 256
#define LD_MAX_BEAM_WIDTH 4096
#define LD_MAX_BEAM_TOKENS (1u << 24) /* in all the running beams of a search */
#define LD_MAX_BEAM_ALTERNATIVES 32768
#define LD_MAX_WANTED_TOKENS 65536
#define LD_MAX_PLANNED_DRAFT 64
#define LD_MAX_FORCED_TEXT 4096
