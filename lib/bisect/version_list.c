/* The versions to search, and how each gets into the server's launch. */
#include <stdlib.h>

#include "base/file.h"
#include "base/secret.h"
#include "base/term.h"
#include "bisect/versions.h"
#include "config/command.h"
#include "config/placeholder.h"
#include "launch/commits.h"

bool versions_are_asked_for(const struct bisect_params *params)
{
	return params->versions.count || params->git || params->good || params->bad ||
	       params->build;
}

static int check_options(const struct step *step, const struct bisect_params *params,
                         struct error *err)
{
	bool of_commits = params->git || params->good || params->bad || params->build;

	if (params->versions.count && of_commits)
		return error_input(
			err, "give either --versions, or --git with --good, --bad and --build");
	if (of_commits && !(params->git && params->good && params->bad && params->build))
		return error_input(
			err,
			"a search over commits needs --git DIR, --good REV, --bad REV "
			"and --build 'COMMAND' (or --build true, if there is nothing to build)");
	if (params->flags.count || params->defines.count || params->no_quick_pass)
		return error_input(err, "a bisect is over versions or over flags; leave out --%s",
		                   params->flags.count     ? "flags"
		                   : params->defines.count ? "define"
		                                           : "no-quick-pass");
	if (step->session->params->slots > 0)
		return error_input(err,
		                   "versions may spell that option differently; leave out --slots, "
		                   "write the slots in the command, and add -j auto");
	return 0;
}

/* By their numbers in turn, as 0.10 is later than 0.9. */
static bool is_later(const char *a, const char *b)
{
	while (is_digit(*a) ? is_digit(*b) : *a && *a == *b) {
		if (!is_digit(*a)) {
			a++, b++;
			continue;
		}

		char *a_end, *b_end;
		unsigned long long x = strtoull(a, &a_end, 10), y = strtoull(b, &b_end, 10);

		if (x != y)
			return x > y;
		a = a_end;
		b = b_end;
	}
	return false;
}

static void check_order(const struct strlist *names)
{
	for (size_t i = 1; i < names->count; i++)
		if (!is_later(names->items[i - 1], names->items[i]))
			return;
	if (names->count > 1)
		print_message("warning: --versions takes the oldest first, but these numbers fall; "
		              "if they are "
		              "the newest first, a fix will be reported as a break");
}

static int list_versions(struct versions *v, const struct strlist *lists, struct error *err)
{
	struct strlist names = { 0 };

	for (size_t i = 0; i < lists->count; i++)
		strlist_split(&names, lists->items[i], ',');
	for (size_t i = 0; i < names.count; i++)
		PUSH(v->record->versions, v->record->count)->name = xstrdup(names.items[i]);
	check_order(&names);
	strlist_release(&names);
	return v->record->count < 2
	               ? error_input(err, "--versions needs two or more, oldest first, as in "
	                                  "--versions v0.9.2,v0.10.0,v0.10.1")
	               : 0;
}

static int list_commits(struct versions *v, const struct bisect_params *params, struct error *err)
{
	struct strlist ids = { 0 }, subjects = { 0 };
	bool is_good_older = true;
	int rc = commits_list(v->step->session->loop, params->git, params->good, params->bad,
	                      BOUNDARY_MAX_VERSIONS, &ids, &subjects, &is_good_older, err);

	for (size_t i = 0; i < ids.count; i++)
		*PUSH(v->record->versions, v->record->count) =
			(struct version_record){ xstrdup(ids.items[i]),
			                         xstrdup(subjects.items[i]) };
	v->record->repository = path_absolute(params->git);
	v->record->build = xstrdup(params->build);
	v->is_newest_good = !is_good_older;
	strlist_release(&ids);
	strlist_release(&subjects);
	return rc;
}

static int read_list(struct versions *v, const struct bisect_params *params, struct error *err)
{
	if (check_options(v->step, params, err) < 0)
		return -1;
	return params->git ? list_commits(v, params, err)
	                   : list_versions(v, &params->versions, err);
}

/* A stranger's run would choose what is built, and which image or program is run. */
static int check_resumed(struct versions *v, const struct bisect_params *params, struct error *err)
{
	char **build = &v->record->build;

	if (v->step->dir.is_foreign)
		return error_input(err, FOREIGN_RUN
		                   ", so its versions are not started; start a new run");
	if (params->build && !(*build && secret_could_hide(*build, params->build)))
		return error_input(err, "--resume keeps the run's own build; leave out --build");
	if (params->build)
		xreplace(build, params->build);
	if (*build && strstr(*build, REDACTED))
		return error_input(err, "the secret in the build command was not stored; give it "
		                        "again with --build");
	return 0;
}

static int check_names(const struct history_record *record, struct error *err)
{
	struct strlist sorted = { 0 };
	int rc = 0;

	if (record->count < 2 || record->count > BOUNDARY_MAX_VERSIONS)
		return error_input(err, "a search takes 2 to %d versions, not %zu",
		                   BOUNDARY_MAX_VERSIONS, record->count);
	for (size_t i = 0; i < record->count; i++)
		strlist_add(&sorted, record->versions[i].name);
	strlist_sort(&sorted);
	for (size_t i = 0; i < sorted.count && rc == 0; i++) {
		const char *name = sorted.items[i];

		rc = version_check(name, err);
		if (rc == 0 && i && text_equal(name, sorted.items[i - 1]))
			rc = error_input(err, "'%s' is listed twice; keep one", name);
		else if (rc == 0 && text_equal(name, SURVEY_LABEL))
			rc = error_input(
				err, "'%s' is the name of other trials; rename that version", name);
	}
	strlist_release(&sorted);
	return rc < 0 ? error_prefix(err, "--versions: ") : 0;
}

static bool names(const struct launch_spec *spec, const char *placeholder)
{
	return placeholder_is_in(spec->command, placeholder) ||
	       placeholder_is_in(spec->start, placeholder);
}

/* *image is that whose tag is to change, or NULL if the version is to be filled in. */
static int find_place(const struct versions *v, const char **image, struct error *err)
{
	const struct target *t = &v->step->session->target;
	const struct launch_spec *spec = t->spec;
	bool is_own = spec && !spec->is_found && (spec->command || spec->start);

	*image = NULL;
	if (is_own && (names(spec, "{version}") ||
	               (v->record->repository && (names(spec, "{build}") || !spec->start))))
		return 0;
	if (v->record->repository)
		return error_input(err,
		                   "say how a commit's build is started, as in --server "
		                   "'{build}/build/bin/llama-server -m model.gguf'; a hook needs "
		                   "{build} or {version} in it");
	*image = spec && !spec->start ? launch_config_image(&t->launcher->base) : NULL;
	return *image ? 0
	              : error_input(err, "the server's launch has no image whose tag could change; "
	                                 "write {version} in its command, as in --server 'uvx "
	                                 "vllm@{version} serve MODEL', or give --compose FILE");
}

static void make_configurations(struct versions *v, const char *image)
{
	size_t count = v->record->count;

	v->configs = xcalloc(count, sizeof(*v->configs));
	v->is_skipped = xcalloc(count, sizeof(*v->is_skipped));
	v->search = (struct boundary_search){ (int)count, v->is_skipped };
	for (size_t i = 0; i < count; i++) {
		const struct version_record *version = &v->record->versions[i];
		char *tagged = image ? version_as_image(image, version->name) : NULL;
		char *edit = xasprintf("%s:%s", image ? "image" : "version",
		                       text_or(tagged, version->name));

		configuration_init(&v->configs[i], version->name, &(struct strlist){ &edit, 1 });
		v->is_skipped[i] = version->skipped != NULL;
		free(edit);
		free(tagged);
	}
}

int versions_load(struct versions *v, const struct bisect_params *params, struct error *err)
{
	struct manifest *manifest = &v->step->dir.manifest;
	bool resumes = v->step->params.resume != NULL;
	const char *image;

	if (resumes && !manifest->history)
		return error_input(err, "that run is over flags; leave out --build");
	if (!resumes)
		manifest->history = xcalloc(1, sizeof(*manifest->history));
	v->record = manifest->history;
	if (params->build)
		command_note_secrets(params->build);
	if ((resumes ? check_resumed : read_list)(v, params, err) < 0)
		return -1;
	if (check_names(v->record, err) < 0 || find_place(v, &image, err) < 0)
		return -1;
	make_configurations(v, image);
	return 0;
}

char *versions_name(const struct versions *v, int version)
{
	const char *name = v->record->versions[version].name;

	return xstrndup(name,
	                v->record->repository ? MIN(strlen(name), SHORT_COMMIT_ID) : strlen(name));
}

void versions_release(struct versions *v)
{
	for (int i = 0; i < v->search.count; i++)
		configuration_release(&v->configs[i]);
	free(v->configs);
	free(v->is_skipped);
	free(v->builds);
	dispatch_release(&v->dispatch);
	trial_log_release(&v->log);
}
