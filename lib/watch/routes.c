#include "watch/routes.h"

#include "base/pattern.h"
#include "base/text.h"
#include "input/data.h"

struct rule {
	const cJSON *entry;
	struct pattern *path;
	bool is_other_api; /* so it need not be tried on a protocol's own route */
};

static bool is_other_api(const cJSON *entry)
{
	return json_get(entry, "warning") && !json_get(entry, "upgrade") &&
	       !json_get(entry, "field") && !json_get(entry, "empty");
}

/* Compiled at first use. Ends with a NULL entry. */
static const struct rule *rules(void)
{
	static struct rule *list;
	size_t count = 0;
	struct error err;

	if (list)
		return list;
	list = xcalloc((size_t)cJSON_GetArraySize(data_file("routes")) + 1, sizeof(*list));
	json_foreach(entry, data_file("routes")) {
		list[count] = (struct rule){ entry, pattern_new(json_string(entry, "path"), &err),
			                     is_other_api(entry) };
		if (!list[count++].path)
			data_bug(&err);
	}
	return list;
}

static bool body_fits(const cJSON *entry, const cJSON *body)
{
	const char *field = json_string(entry, "field"), *list = json_string(entry, "empty");

	return (!field || json_true(body, field)) &&
	       (!list || (cJSON_IsObject(body) && !json_first(json_get(body, list))));
}

struct route route_of(const char *method, const char *path, const char *upgrade, const cJSON *body)
{
	bool posts = text_equal(method, "POST");
	const struct protocol *protocol = posts ? protocol_at(path) : NULL;

	for (const struct rule *r = rules(); r->entry; r++) {
		if (protocol && r->is_other_api)
			continue;

		const char *wanted = json_string(r->entry, "upgrade");

		if ((wanted ? text_equal_nocase(upgrade, wanted) : posts) &&
		    body_fits(r->entry, body) && pattern_matches(r->path, path, strlen(path)))
			return (struct route){ .warning = json_string(r->entry, "warning") };
	}
	return (struct route){ protocol };
}
