/* Tool calls as the model wrote them, before any parser. No I/O. */
#ifndef WHY_RAW_CALL_H
#define WHY_RAW_CALL_H

#include "protocol/reply.h"

/* Where the first call's markup begins; NULL if there is none, as with a call in bare JSON. */
const char *call_markup_start(const char *text);

/* Does the tag stand before the first call or after the last, where no argument can quote it? */
bool stands_outside_calls(const char *text, const char *tag);

/* Does the text end in a call, whole or not, to one of the request's tools? NULL allows any. */
bool ends_in_call(const char *text, const cJSON *request);

/* Does it end after the start of a call's markup, and before its close? */
bool breaks_off_in_call(const char *text);

/* These two are for a text that ends in a call. The flaw is a phrase, or NULL if none is seen. */
bool call_is_closed(const char *text);
const char *call_flaw(const char *text);

/* Is the name in a call's markup, and not merely as a part of some longer name? */
bool wrote_name(const char *text, const struct buf *name);

/* Did the parser cut short arguments that the text has in full? */
bool cut_arguments(const char *text, const struct reply *reply);

#endif
