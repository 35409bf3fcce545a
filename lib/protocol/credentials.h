/* Credentials that a client has put in a request's body, such as api_key and extra_headers. */
#ifndef PROTOCOL_CREDENTIALS_H
#define PROTOCOL_CREDENTIALS_H

#include "base/json.h"

/* Each takes a request or a scenario. None looks at messages, functions or schemas. */

/* Registers them as secrets. */
void credentials_note(cJSON *request);

/* Redacts even those too short to be registered, and says whether there were any. */
bool credentials_hide(cJSON *request);

/* Removes those that were redacted, so that no placeholder is sent in their stead. */
void credentials_drop_hidden(cJSON *request);

#endif
