/* Finds what a log's records refer to by id. */
#ifndef AGENT_ID_TABLE_H
#define AGENT_ID_TABLE_H

#include <stdbool.h>
#include <stddef.h>

/* Starts as { 0 }. It owns the ids, and not the values. An id of NULL is never in it. */
struct id_table {
	struct id_slot *slots;
	size_t size, count;
};

void id_table_set(struct id_table *table, const char *id, const void *value);
bool id_table_has(const struct id_table *table, const char *id);
const void *id_table_get(const struct id_table *table, const char *id); /* NULL if it is absent */
void id_table_release(struct id_table *table);

#endif
