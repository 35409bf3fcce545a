/* One exchange kept in a run directory: the exact request, the raw reply, and the other facts. */
#ifndef STORE_SAVED_H
#define STORE_SAVED_H

#include "store/raw_exchange.h"
#include "store/rundir.h"

/* Stores the exchange in a folder, notes that in the trial, and releases the exchange. */
int saved_exchange_store(const struct rundir *dir, const char *folder, struct trial *trial,
                         struct raw_exchange *raw, struct error *err);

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
