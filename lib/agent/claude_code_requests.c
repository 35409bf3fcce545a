/*
 * A request's record has its settings, and names by digest its "shape" of system prompt and tools,
 * and the messages by which it differs from an earlier one. A message has a record of its own only
 * if it was not sent just as the session has it.
 */
#include "agent/claude_code_requests.h"

#include <stdlib.h>

#include "base/sha256.h"

/* Messages by which a request may go back on the earlier one. */
enum { MOST_REWOUND = 1000 };

static void write_string(struct buf *out, const char *s)
{
	static const char escaped[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";

	buf_addc(out, '"');
	for (const char *plain = s;; s++) {
		bool is_nul = *s == JSON_NUL[0] && s[1] == JSON_NUL[1];

		if ((unsigned char)*s >= ' ' && *s != '"' && *s != '\\' && !is_nul)
			continue;
		buf_add(out, plain, (size_t)(s - plain));
		if (!*s)
			break;
		if (is_among(*s, escaped))
			buf_addf(out, "\\%c", letters[strchr(escaped, *s) - escaped]);
		else
			buf_addf(out, "\\u%04x", is_nul ? 0 : (unsigned)*s);
		s += is_nul;
		plain = s + 1;
	}
	buf_addc(out, '"');
}

static int by_key(const void *a, const void *b)
{
	return strcmp((*(const cJSON *const *)a)->string, (*(const cJSON *const *)b)->string);
}

/* As JavaScript writes it, with the keys in order. */
static void write_sorted(struct buf *out, const cJSON *node)
{
	bool is_object = cJSON_IsObject(node);
	const cJSON **members = NULL;
	size_t count = 0;

	if (cJSON_IsString(node)) {
		write_string(out, node->valuestring);
		return;
	}
	if (!json_first(node)) {
		json_write(out, node);
		return;
	}
	/* NOLINTBEGIN(bugprone-sizeof-expression): the elements are pointers */
	json_foreach(member, node)
		*PUSH(members, count) = member;
	if (is_object && count > 1)
		qsort(members, count, sizeof(*members), by_key);
	/* NOLINTEND(bugprone-sizeof-expression) */
	buf_addc(out, is_object ? '{' : '[');
	for (size_t i = 0; i < count; i++) {
		buf_adds(out, i ? "," : "");
		if (is_object) {
			write_string(out, members[i]->string);
			buf_addc(out, ':');
		}
		write_sorted(out, members[i]);
	}
	buf_addc(out, is_object ? '}' : ']');
	free(members);
}

static char *digest_of(const cJSON *message)
{
	const char *text = json_string(message, "content");
	cJSON *in_blocks = text ? message_new(json_string(message, "role"), NULL) : NULL;
	struct buf written = { 0 };

	if (text)
		json_push_to(in_blocks, "content", part_new("text", text));
	write_sorted(&written, text ? in_blocks : message);

	char *digest = sha256_text(written.data, written.len);

	buf_release(&written);
	cJSON_Delete(in_blocks);
	return digest;
}

void recorded_requests_offer(struct recorded_requests *all, const struct entry *entry)
{
	/* NOLINTNEXTLINE(bugprone-sizeof-expression): the elements are pointers */
	*PUSH(all->undigested, all->undigested_count) = entry;
}

static void digest_offered(struct recorded_requests *all)
{
	for (size_t i = 0; i < all->undigested_count; i++) {
		char *digest = digest_of(all->undigested[i]->message);

		id_table_set(&all->messages, digest, all->undigested[i]);
		free(digest);
	}
	free(all->undigested);
	all->undigested = NULL;
	all->undigested_count = 0;
}

/* The first `keep` messages of its base, and then its tail. NULL if any is missing. */
static const struct entry *history_of(const struct recorded_requests *all, struct history *history,
                                      const cJSON *record)
{
	size_t keep = (size_t)usage_count(record, "keep");
	const struct entry *last =
		keep ? id_table_get(&all->histories, json_string(record, "base")) : NULL;

	if (keep && (!last || last->depth < keep || last->depth - keep > MOST_REWOUND))
		return NULL;
	while (last && last->depth > keep)
		last = last->parent;
	json_foreach(digest, json_array(record, "tail")) {
		const struct entry *known =
			id_table_get(&all->messages, cJSON_GetStringValue(digest));

		if (!known)
			return NULL;
		last = history_repeat(history, last, known);
	}
	return last;
}

static void read_request(struct recorded_requests *all, struct history *history, cJSON *record)
{
	const cJSON *shape = id_table_get(&all->shapes, json_string(record, "shapeHash"));
	cJSON *fields = json_get(record, "params");

	digest_offered(all);

	const struct entry *last = history_of(all, history, record);

	id_table_set(&all->histories, json_string(record, "id"), last);
	xreplace(&all->id, shape && cJSON_IsObject(fields) ? json_string(record, "id") : NULL);
	if (!all->id)
		return;
	json_remove(fields, "betas"); /* which go in a header */
	json_set_bool(fields, "stream", true);
	all->request = (struct logged_request){
		.last = last,
		.fields = history_keep(history, take_member(record, "params")),
		.system = json_get(shape, "system"),
		.tools = json_array(shape, "tools"),
		.has_own_setup = true,
		.has_own_history = last != NULL,
	};
}

bool recorded_requests_read(struct recorded_requests *all, struct history *history, cJSON *record)
{
	if (has_type(record, "api-request"))
		read_request(all, history, record);
	else if (has_type(record, "api-request-shape"))
		id_table_set(&all->shapes, json_string(record, "shapeHash"),
		             history_keep(history, take_member(record, "shape")));
	else if (has_type(record, "api-request-blob") && role_of(json_get(record, "message")))
		id_table_set(&all->messages, json_string(record, "hash"),
		             history_add(history, NULL, take_member(record, "message")));
	else
		return false;
	return true;
}

void recorded_requests_release(struct recorded_requests *all)
{
	id_table_release(&all->messages);
	id_table_release(&all->shapes);
	id_table_release(&all->histories);
	free(all->undigested);
	free(all->id);
}
