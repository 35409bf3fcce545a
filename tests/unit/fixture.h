/* What the unit tests share: cmocka itself, and short ways to write requests and replies. */
#ifndef TESTS_FIXTURE_H
#define TESTS_FIXTURE_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/text.h"
#include "classify/classify.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

#define EACH(row, table)                                                                           \
	for (__typeof__ (&(table)[0])(row) = (table); (row) < (table) + ARRAY_LEN(table); (row)++)

/* A request's fields, in YAML, that offer read_file and a tool without parameters. */
#define TOOLS                                                                                      \
	"tools: [{function: {name: read_file, parameters: {type: object, required: [path], "       \
	"properties: {path: {type: string}, limit: {type: integer}}}}}, {function: {name: "        \
	"now}}]\n"

/* YAML spares the tests a backslash before every quote. NULL gives NULL. */
cJSON *yaml(const char *text);

void add_times(struct buf *out, const char *s, size_t times);
void assert_holds(const char *text, const char *part);

/* Each frees its first argument. */
void assert_text(char *text, const char *expected);
void assert_json(cJSON *node, const char *expected);

void assemble(struct reply *reply, const char *body);

/* A whole reply, of which every part may be left out. */
struct sample {
	const char *mode; /* that it must get */
	const char *say, *think, *tool, *arguments;
	const char *finish;         /* "stop" by default */
	const char *choice, *usage; /* more fields, in YAML */
	const char *request;        /* in YAML */
};

void sample_reply(const struct sample *sample, struct reply *reply);
const char *mode_of(const struct reply *reply, const cJSON *request);
void assert_sample(const struct sample *sample);

#endif
