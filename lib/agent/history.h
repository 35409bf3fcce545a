/*
 * The messages of a log, as a tree: a rewind starts a branch and a compaction a new root, so the
 * history of any request is the path down to one entry.
 */
#ifndef AGENT_HISTORY_H
#define AGENT_HISTORY_H

#include "base/json.h"

struct entry {
	cJSON *message; /* as the agent's protocol has it in a request */
	const struct entry *parent;
	size_t depth; /* 1 for a root */
	size_t bytes; /* of the message, roughly */
	struct entry *older;
};

/* Starts as { 0 }. Everything in it lasts until it is released. */
struct history {
	struct entry *newest;
	cJSON *kept;
};

/* These take over the tree. */
cJSON *history_keep(struct history *history, cJSON *tree);
struct entry *history_add(struct history *history, const struct entry *parent, cJSON *message);

/* The same message again, at another place. */
struct entry *history_repeat(struct history *history, const struct entry *parent,
                             const struct entry *original);

/* Moves a part to the end of the message's content. */
void entry_add_part(struct entry *entry, cJSON *part);

/* The newest messages up to this one, within both limits, as a list that only refers to them. */
cJSON *entry_messages(const struct entry *last, size_t most, size_t most_bytes);

void history_release(struct history *history);

#endif
