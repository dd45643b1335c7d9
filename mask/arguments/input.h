/* A custom tool takes text in a grammar, but most models know only functions. They write the text
 * as a call's one argument, "input". With the grammar  start: "say " ESCAPED_STRING  that is
 *
 *     {"input": "say \"hi\""}      or      <parameter=input>\nsay "hi"\n</parameter>\n
 *
 * This recogniser reads what stands around the text and undoes its escapes, and hands the rest to
 * the grammar's. */
#pragma once

#include "mask/recogniser.h"
#include "mask/source.h"

/* Takes over the recogniser of a grammar, which may be NULL. Returns NULL with the cause in the
 * meter's error. */
struct ld_recogniser *ld_input_recogniser_new(struct ld_recogniser *grammar,
                                              enum ld_argument_style style);

/* The byte that every match ends with. */
uint8_t ld_input_last_byte(enum ld_argument_style style);

/* The text inside a match, in a style other than JSON. False if it is no match's frame. */
bool ld_input_text(enum ld_argument_style style, struct ld_bytes match, struct ld_bytes *text);
