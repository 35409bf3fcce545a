/*
 * Structs that are stored as JSON objects. One function for each struct pairs its members with
 * their keys, and serves to read it, write it, copy it and release it:
 *
 *	static void map_stop(struct mapper *m, void *record)
 *	{
 *		struct stop_record *stop = record;
 *
 *		map_enum(m, "reason", stop->reason, stop_names, STOP_ERROR);
 *		map_text(optional(m), "message", &stop->message, NULL);
 *	}
 *
 * A file may be a stranger's, so reading never fails: a value of the wrong type counts as absent.
 */
#ifndef STORE_RECORD_H
#define STORE_RECORD_H

#include "classify/mode.h"
#include "protocol/protocol.h"

struct mapper {
	enum { MAP_READ, MAP_WRITE, MAP_RELEASE } direction;
	cJSON *object;
	bool omits_absent;
};

typedef void record_map(struct mapper *m, void *record);

/* The record must be zeroed or released. json may be NULL. */
void record_read(record_map *map, void *record, const cJSON *json);
cJSON *record_write(record_map *map, const void *record); /* NULL gives null */
void record_release(record_map *map, void *record);

/* Releases what `to` held. */
void record_copy(record_map *map, void *to, const void *from);

/* Leaves a key out if the member has the value that a missing key gives it. */
#define optional(m) (&(struct mapper){ (m)->direction, (m)->object, true })

/* For keys that are written only under a condition, and read in any case. */
static inline bool map_when(const struct mapper *m, bool condition)
{
	return m->direction != MAP_WRITE || condition;
}

/* The same, where the condition is that the key was there when the record was read. */
bool map_has(struct mapper *m, const char *key, bool *has);

/* Texts by name, in the order in which they were added. Starts as { 0 }. */
struct dict {
	struct dict_entry {
		char *name, *text;
	} *entries;
	size_t count;
};

const char *dict_get(const struct dict *dict, const char *name); /* NULL if there is none */
void dict_set(struct dict *dict, const char *name, const char *text);

void map_bool(struct mapper *m, const char *key, bool *value);
void map_number(struct mapper *m, const char *key, double *value, double absent); /* NAN is null */
void map_integer(struct mapper *m, const char *key, int64_t *value, int64_t absent);
void map_text(struct mapper *m, const char *key, char **text, const char *absent);
void map_texts(struct mapper *m, const char *key, struct strlist *texts);
void map_dict(struct mapper *m, const char *key, struct dict *dict);
void map_tree(struct mapper *m, const char *key, cJSON **object); /* free-form; NULL if absent */
void map_api(struct mapper *m, const struct protocol **api); /* under "api", unless it is NULL */
void map_mode_set(struct mapper *m, const char *key, mode_set *set, mode_set absent);
void map_mode_counts(struct mapper *m, const char *key, int64_t counts[MODE_COUNT]);

/* Reading keeps the value within the bounds, and gives `least` if it is absent. */
void map_bounded(struct mapper *m, const char *key, int64_t *value, int64_t least, int64_t most);
void map_count(struct mapper *m, const char *key, int64_t *value); /* 0 to INT32_MAX */

/* A nested object, whose keys are mapped through the result. */
struct mapper map_object(struct mapper *m, const char *key);
void map_record(struct mapper *m, const char *key, void *record, record_map *map);

/* A char array; an enum, by a NULL-terminated table of its names; a record or NULL; a PUSH list. */
#define map_chars(m, key, array) map_sized_text(m, key, array, sizeof(array))
#define map_enum(m, key, value, names, absent) ((value) = map_name(m, key, value, names, absent))
#define map_pointer(m, key, p, map) ((p) = map_allocated(m, key, p, sizeof(*(p)), map))
#define map_list(m, key, items, count, map)                                                        \
	((items) = map_array(m, key, items, &(count), sizeof(*(items)), map))

/* For those macros. */
void map_sized_text(struct mapper *m, const char *key, char *text, size_t size);
int map_name(struct mapper *m, const char *key, int value, const char *const *names, int absent);
void *map_allocated(struct mapper *m, const char *key, void *record, size_t size, record_map *map);
void *map_array(struct mapper *m, const char *key, void *items, size_t *count, size_t size,
                record_map *map);

#endif
