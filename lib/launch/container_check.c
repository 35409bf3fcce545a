/* Whether a running container would come back as it is, from its image and its settings. */
#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"
#include "config/command.h"
#include "config/container_copy.h"
#include "launch/container_launcher.h"

#define USE_HOOKS "put start and stop hooks in qwendiag.yaml"

static const cJSON *manager_of(const struct container *c)
{
	json_foreach(manager, json_get(data_file("containers"), "managers")) {
		const char *value = container_label(c, manager->string),
			   *unless = json_string(manager, "unless");

		if (value && !(unless && text_starts(value, unless)))
			return manager;
	}
	return NULL;
}

static bool is_idle(const struct container *c)
{
	struct strlist words = { 0 };
	bool idle = false;

	strlist_add(&words, "");
	container_command(c->inspected, &words);

	char *command = strlist_join(&words, " ");

	json_foreach(ending, json_get(data_file("containers"), "idle_commands"))
		idle |= text_ends(command, ending->valuestring);
	for (size_t i = 1; i < words.count && !command_dialect(command); i++)
		idle |= data_has(json_get(data_file("containers"), "idle_programs"),
		                 path_base(words.items[i]));
	free(command);
	strlist_release(&words);
	return idle;
}

/* A copy starts from the image, and so lacks what was installed or patched in the container. */
static char *changed_code(struct loop *loop, const struct container *c)
{
	struct strlist lines = { 0 };
	struct buf out = { 0 };
	char *path = NULL;

	engine_run(loop, c->engine, "diff", c->id, &out, NULL);
	strlist_split(&lines, buf_str(&out), '\n');
	for (size_t i = 0; i < lines.count && !path; i++) {
		const char *changed = text_or(strchr(lines.items[i], '/'), "");
		bool is_mounted = false;

		json_foreach(mount, json_array(c->inspected, "Mounts"))
			is_mounted |= text_equal(json_string(mount, "Destination"), changed);
		if (!is_mounted && text_ends(changed, ".py") && path_is_server_code(changed))
			path = xstrdup(changed);
	}
	strlist_release(&lines);
	buf_release(&out);
	return path;
}

/* Such a script may be what changes the server's code, and then does so in a copy too. */
static bool runs_script(const struct container *c)
{
	const char *program = path_base(json_string_or(c->inspected, "Path", ""));

	return text_is_one_of(program, "sh bash") || text_ends(program, ".sh");
}

void launcher_check_container(struct launcher *l, const struct container *c)
{
	const cJSON *manager = manager_of(c);
	char *path = manager || is_idle(c) ? NULL : changed_code(l->loop, c);

	if (manager)
		l->mismatch =
			xasprintf("%s belongs to %s; %s", l->owner, json_string(manager, "name"),
		                  json_string(manager, "remedy"));
	else if (is_idle(c))
		l->mismatch = xasprintf("%s only runs a shell or waits, so a restart would not "
		                        "bring its server back; " USE_HOOKS,
		                        l->owner);
	else if (path && !runs_script(c))
		l->mismatch = xasprintf("%s has changed '%s' since it was made, which a new "
		                        "container would lack; " USE_HOOKS,
		                        l->owner, path);
	else if (path && !l->caution)
		l->caution = xasprintf("%s has changed '%s' since it was made; a new container "
		                       "lacks that, unless its entrypoint makes the change",
		                       l->owner, path);
	free(path);
}
