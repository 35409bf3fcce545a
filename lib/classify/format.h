/* The form that a request demands of the answer. */
#ifndef CLASSIFY_FORMAT_H
#define CLASSIFY_FORMAT_H

#include "classify/classify.h"

struct format {
	bool is_json;
	const cJSON *schema; /* in the request; NULL if any JSON will do */
};

/* Reads response_format and the servers' own fields, in a request of chat's form or NULL. */
struct format format_asked(const cJSON *chat_request);

/* On false, why says what is wrong with the answer. */
bool format_allows(struct format format, struct span answer, struct buf *why);

#endif
