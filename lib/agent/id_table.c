#include "agent/id_table.h"

#include <stdlib.h>

#include "base/text.h"

struct id_slot {
	char *id;
	const void *value;
};

/* Where the id is, or would go. */
static struct id_slot *slot_of(const struct id_table *table, const char *id)
{
	size_t i = text_hash(id) % table->size;

	while (table->slots[i].id && !text_equal(table->slots[i].id, id))
		i = (i + 1) % table->size;
	return &table->slots[i];
}

static void grow(struct id_table *table)
{
	struct id_table old = *table;

	table->size = old.size * 2 + 63;
	table->slots = xcalloc(table->size, sizeof(*table->slots));
	for (size_t i = 0; i < old.size; i++)
		if (old.slots[i].id)
			*slot_of(table, old.slots[i].id) = old.slots[i];
	free(old.slots);
}

void id_table_set(struct id_table *table, const char *id, const void *value)
{
	if (!id)
		return;
	if (table->count * 2 >= table->size)
		grow(table);

	struct id_slot *slot = slot_of(table, id);

	if (!slot->id) {
		slot->id = xstrdup(id);
		table->count++;
	}
	slot->value = value;
}

bool id_table_has(const struct id_table *table, const char *id)
{
	return id && table->size && slot_of(table, id)->id;
}

const void *id_table_get(const struct id_table *table, const char *id)
{
	return id && table->size ? slot_of(table, id)->value : NULL;
}

void id_table_release(struct id_table *table)
{
	for (size_t i = 0; i < table->size; i++)
		free(table->slots[i].id);
	free(table->slots);
	*table = (struct id_table){ 0 };
}
