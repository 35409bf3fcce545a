/* What differs between two launches, as lines for people. */
#include <stdlib.h>

#include "base/text.h"
#include "config/command.h"
#include "config/reading.h"

/* A variable that a script uses need not reach the server. */
static char *variable_of(const struct launch_config *launch, const char *name)
{
	char *value = launch_config_env(launch, name);

	return value ? value : xstrdup(json_string(launch_reading(launch)->variables, name));
}

static void list_variables(const struct launch_config *launch, const struct launch_config *other,
                           struct strlist *parts)
{
	for (int side = 0; side < 2; side++) {
		json_foreach(variable, (side ? other : launch)->env) {
			char *value = variable_of(launch, variable->string);

			if (value)
				strlist_addf(parts, "%s=%s", variable->string, value);
			free(value);
		}
	}
}

static void list_args(const struct launch_config *launch, struct strlist *parts)
{
	const struct reading *reading = launch_reading(launch);
	struct strlist *lines = xcalloc(reading->count, sizeof(*lines));

	for (size_t i = 0; i < reading->count; i++)
		args_lines(&(struct args){ launch->dialect, reading->starts[i].args }, &lines[i]);
	for (size_t i = 0; i < reading->count; i++) {
		for (size_t k = 0; k < lines[i].count; k++) {
			bool is_sure = true;

			for (size_t other = 0; other < reading->count; other++)
				is_sure &= strlist_has(&lines[other], lines[i].items[k]);
			strlist_addf(parts, "%s%s", lines[i].items[k],
			             is_sure ? "" : " (in some cases)");
		}
	}
	for (size_t i = 0; i < reading->count; i++)
		strlist_release(&lines[i]);
	free(lines);
}

static void list_parts(const struct launch_config *launch, const struct launch_config *other,
                       struct strlist *parts)
{
	const struct server_start *start = launch_reading(launch)->starts;

	/* Of a whole new command, a part may differ that is none of those below. */
	if (launch->is_replaced || other->is_replaced) {
		char *excerpt = command_excerpt(launch->command);

		strlist_take(parts, command_with_args(excerpt, &(struct strlist){ 0 }));
		free(excerpt);
	}
	if (start->image)
		strlist_addf(parts, "image: %s", start->image);
	for (size_t i = 0; i < start->mounts.count; i++)
		strlist_addf(parts, "volume: %s", start->mounts.items[i]);
	strlist_extend(parts, &start->patches);
	list_variables(launch, other, parts);
	list_args(launch, parts);
}

static void add_missing(struct strlist *lines, const char *sign, const struct strlist *from,
                        const struct strlist *to)
{
	for (size_t i = 0; i < from->count; i++) {
		char *line = xasprintf("%s %s", sign, from->items[i]);

		if (!strlist_has(to, from->items[i]) && !strlist_has(lines, line))
			strlist_add(lines, line);
		free(line);
	}
}

void launch_config_diff(const struct launch_config *from, const struct launch_config *to,
                        struct strlist *lines)
{
	struct strlist before = { 0 }, after = { 0 };

	list_parts(from, to, &before);
	list_parts(to, from, &after);
	add_missing(lines, "-", &before, &after);
	add_missing(lines, "+", &after, &before);
	strlist_release(&before);
	strlist_release(&after);
}
