/* One exchange kept in a run directory: the exact request, the raw reply, and the other facts. */
#ifndef TRIAL_SAVED_H
#define TRIAL_SAVED_H

#include "trial/play.h"
#include "trial/rundir.h"

/* Stores the play's last request and reply in a folder, and notes that in its trial. */
int saved_exchange_store(const struct rundir *dir, const char *folder, struct play *play,
                         struct error *err);

/* Starts as { 0 }. */
struct saved_exchange {
	cJSON *request, *circumstances;
	struct reply reply;
	struct facts facts;
};

bool saved_exchange_in(const char *folder);
int saved_exchange_load(struct saved_exchange *saved, const char *folder, struct error *err);
void saved_exchange_release(struct saved_exchange *saved);

#endif
