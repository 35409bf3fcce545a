/* One way in which a launch may start its server. */
#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"
#include "config/reading.h"

static struct strlist copy_list(const struct strlist *list)
{
	struct strlist copy = { 0 };

	strlist_extend(&copy, list);
	return copy;
}

void start_copy(struct server_start *to, const struct server_start *from)
{
	*to = *from;
	to->program = xstrdup(from->program);
	to->args = copy_list(&from->args);
	to->env = json_copy(from->env);
	to->folder = xstrdup(from->folder);
	to->image = xstrdup(from->image);
	to->run_options = copy_list(&from->run_options);
	to->mounts = copy_list(&from->mounts);
	to->patches = copy_list(&from->patches);
	to->script_name = xstrdup(from->script_name);
	to->script_text = xstrdup(from->script_text);
	to->script_shell = xstrdup(from->script_shell);
}

void start_release(struct server_start *start)
{
	free(start->program);
	strlist_release(&start->args);
	cJSON_Delete(start->env);
	free(start->folder);
	free(start->image);
	strlist_release(&start->run_options);
	strlist_release(&start->mounts);
	strlist_release(&start->patches);
	free(start->script_name);
	free(start->script_text);
	free(start->script_shell);
	*start = (struct server_start){ 0 };
}

static char *through_mounts(const struct strlist *mounts, const char *path)
{
	char *found = NULL;
	size_t longest = 0;

	for (size_t i = 0; i < mounts->count; i++) {
		const char *mount = mounts->items[i], *target = mount_target(mount);
		size_t len = strlen(target) - text_ends(target, "/");

		if (len > longest && strncmp(path, target, len) == 0 &&
		    (!path[len] || path[len] == '/')) {
			longest = len;
			xtake(&found, mount_is_bind(mount)
			                      ? xasprintf("%.*s%s", (int)(target - mount) - 1,
			                                  mount, path + len)
			                      : NULL);
		}
	}
	return found;
}

char *start_host_path(const struct server_start *start, const char *path)
{
	while (text_starts(path, "./"))
		path += 2;

	char *whole = *path == '/'    ? xstrdup(path)
	              : start->folder ? path_join(start->folder, path)
	                              : NULL;

	if (whole && start->in_container)
		xtake(&whole, through_mounts(&start->mounts, whole));
	return whole;
}
