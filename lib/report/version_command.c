/* The commands that start one version, or search some. */
#include <stdlib.h>

#include "base/file.h"
#include "base/quote.h"
#include "base/text.h"
#include "config/command.h"
#include "config/placeholder.h"
#include "report/next_command.h"
#include "report/remedy.h"
#include "report/version_view.h"

/* No quoting is safe in every place of a command, so a damaged run's version stays out. */
static const char *safe_version(const char *version)
{
	return version_check(version, &(struct error){ 0 }) == 0 ? version : "VERSION";
}

static char *fill_version(const char *text, const char *version, const char *build)
{
	char *filled = xstrdup(text);

	if (version)
		placeholder_fill(&filled, "{version}", safe_version(version));
	if (build)
		placeholder_fill(&filled, "{build}", build);
	return filled;
}

/* The first server's port is the one in the run's URL. */
char *version_fill(const struct manifest *manifest, const char *text, const char *version,
                   const char *build)
{
	char *filled = fill_version(text, version, build);

	if (manifest->launcher && manifest->launcher->slot_count) {
		char *port = xasprintf("%lld", (long long)manifest->launcher->slots->port);

		placeholder_fill(&filled, "{port}", port);
		placeholder_fill(&filled, "{slot}", "0");
		free(port);
	}
	return filled;
}

/* For a shell: the folder in which the search built the good commit. */
static char *good_build(const struct bisect_view *view)
{
	char *run = path_absolute(view->summary->dir->path);
	char *path = xasprintf("%s/builds/%s", run, safe_version(view->versions->good));
	struct buf quoted = { 0 };

	quote_shell(&quoted, path);
	free(path);
	free(run);
	return buf_detach(&quoted);
}

static void pin_command(struct launch_spec *launcher, const struct bisect_view *view)
{
	const struct version_view *v = view->versions;
	char *build = v->history->repository ? good_build(view) : NULL;
	char *command = fill_version(launcher->command, v->good, build);

	/* A command that does not name the build is one to be run within it. */
	if (build && text_equal(command, launcher->command))
		xtake(&command, xasprintf("cd %s && %s", build, command));
	xtake(&launcher->command, command);
	free(build);
}

static char *fill_by_hand(const struct launch_spec *launcher, const struct bisect_view *view)
{
	const struct version_view *v = view->versions;
	const char *place = launcher->script  ? path_base(launcher->script)
	                    : launcher->start ? "your hooks"
	                                      : "your command";

	if (!v->history->repository)
		return xasprintf("write %s for {version} in %s", safe_version(v->good), place);

	char *build = good_build(view),
	     *text = xasprintf("make %s start the build in %s", place, build);

	free(build);
	return text;
}

char *version_pin_launcher(struct launch_spec *launcher, const struct bisect_view *view)
{
	const struct version_view *v = view->versions;
	const char *pinned = view->found.fixes->change.command;
	bool is_typed = launcher->command && !launcher->script && !launcher->start &&
	                !launcher->is_found && !command_is_excerpt(launcher->command);

	if (view->summary->dir->is_foreign)
		return xasprintf("start your server with that %s", v->noun);
	if (v->of_images && !(is_typed && pinned))
		return xasprintf("make the change; %s", remedy_restart(launcher));
	if (!is_typed)
		return fill_by_hand(launcher, view);
	if (v->of_images)
		xreplace(&launcher->command, pinned);
	else
		pin_command(launcher, view);
	launcher->from_config = false;
	return NULL;
}

/* Of two commits, the search finds out for itself which is the good one. */
void version_add_search(struct buf *line, const struct bisect_view *view, const char *ends[2])
{
	const struct history_record *history = view->versions->history;
	int last = version_index(history, ends[1]);
	struct buf list = { 0 };

	if (view->summary->settings->servers > 1)
		buf_addf(line, " --servers %lld", (long long)view->summary->settings->servers);
	if (history->repository) {
		next_command_add(line, "--git", history->repository);
		next_command_add(line, "--good", ends[0]);
		next_command_add(line, "--bad", ends[1]);
		next_command_add(line, "--build", history->build);
		return;
	}
	for (int i = version_index(history, ends[0]); i <= last; i++) {
		buf_separate(&list, ",");
		buf_adds(&list, history->versions[i].name);
	}
	next_command_add(line, "--versions", list.data);
	buf_release(&list);
}
