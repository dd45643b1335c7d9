/* Assertions about schemas. In all their JSON, ' stands for ". */
#pragma once

#include "tests/mask/schema/compiled.h"
#include "tests/unit.h"

/* Compiles into a `compiled` that this call initialises. */
bool schema_compile_quoted(struct compiled *compiled, const char *schema);

/* The values are separated by commas. Also checks the promises of shape.h. */
void assert_schema_judges(const char *schema, const char *valid, const char *invalid);

/* The message must contain `part`. */
void assert_schema_refused(const char *schema, enum ld_code code, const char *part);

void assert_schema_empty(const char *schema);
