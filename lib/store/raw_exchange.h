/* One exchange on its way into a run directory. */
#ifndef STORE_RAW_EXCHANGE_H
#define STORE_RAW_EXCHANGE_H

#include "base/json.h"

/* Starts as { 0 }. */
struct raw_exchange {
	struct buf request, reply; /* their bytes */
	cJSON *facts;              /* facts_to_json(); NULL if there is no exchange */
	bool streamed;
};

static inline void raw_exchange_release(struct raw_exchange *e)
{
	buf_release(&e->request);
	buf_release(&e->reply);
	cJSON_Delete(e->facts);
	e->facts = NULL;
}

#endif
