/* Checks a freshly parsed tree, and brings it into the one shape that scenario.h promises. */
#ifndef SCENARIO_CHECK_H
#define SCENARIO_CHECK_H

#include "base/text.h"
#include "input/doc.h"
#include "scenario/scenario.h"

enum { NAME_MAX_LEN = 64 };

/* A name becomes part of file names and commands. */
static inline bool is_name_char(char c)
{
	return is_alnum(c) || c == '-' || c == '_' || c == '.';
}

int check_scenario(const struct doc *doc, struct scenario *s);
int check_request(const struct doc *doc, cJSON *request);

#endif
