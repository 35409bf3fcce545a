#include "agent/history.h"

#include <stdlib.h>
#include <string.h>

static size_t size_of(const cJSON *node)
{
	enum { NODE_BYTES = 16 };
	size_t bytes = NODE_BYTES + (node->valuestring ? strlen(node->valuestring) : 0) +
	               (node->string ? strlen(node->string) : 0);

	json_foreach(child, node)
		bytes += size_of(child);
	return bytes;
}

cJSON *history_keep(struct history *history, cJSON *tree)
{
	if (!history->kept)
		history->kept = json_new_array();
	return tree ? json_push(history->kept, tree) : NULL;
}

struct entry *history_repeat(struct history *history, const struct entry *parent,
                             const struct entry *original)
{
	struct entry *entry = xcalloc(1, sizeof(*entry));

	*entry = (struct entry){ original->message, parent, parent ? parent->depth + 1 : 1,
		                 original->bytes, history->newest };
	return history->newest = entry;
}

struct entry *history_add(struct history *history, const struct entry *parent, cJSON *message)
{
	struct entry alone = { history_keep(history, message), .bytes = size_of(message) };

	return history_repeat(history, parent, &alone);
}

void entry_add_part(struct entry *entry, cJSON *part)
{
	entry->bytes += size_of(json_push_to(entry->message, "content", part));
}

cJSON *entry_messages(const struct entry *last, size_t most, size_t most_bytes)
{
	cJSON *messages = json_new_array();

	for (; last && most && last->bytes <= most_bytes; last = last->parent, most--) {
		cJSON_InsertItemInArray(messages, 0,
		                        cJSON_CreateObjectReference(last->message->child));
		most_bytes -= last->bytes;
	}
	return messages;
}

void history_release(struct history *history)
{
	while (history->newest) {
		struct entry *older = history->newest->older;

		free(history->newest);
		history->newest = older;
	}
	cJSON_Delete(history->kept);
	history->kept = NULL;
}
