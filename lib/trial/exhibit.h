/* One exchange on its way into a run directory. */
#ifndef TRIAL_EXHIBIT_H
#define TRIAL_EXHIBIT_H

#include "base/json.h"

/* Starts as { 0 }. */
struct exhibit {
	struct buf request, reply; /* their bytes */
	cJSON *facts;              /* facts_to_json(); NULL if the exhibit is empty */
	bool streamed;
};

static inline void exhibit_release(struct exhibit *e)
{
	buf_release(&e->request);
	buf_release(&e->reply);
	cJSON_Delete(e->facts);
	e->facts = NULL;
}

#endif
