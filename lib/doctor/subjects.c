#include "doctor/subjects.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "config/command.h"
#include "config/compose_file.h"
#include "config/placeholder.h"
#include "config/router.h"
#include "session/launch_spec.h"

struct reader {
	struct subjects *list;
	struct session *session;
	struct doctor_findings *findings;
	const char *service, *model;
	bool used_service;
	struct error *err;
};

/* The list */

struct subject *subjects_add(struct subjects *list, const char *name)
{
	struct subject *subject = PUSH(list->items, list->count);

	subject->name = xstrdup(name);
	launch_config_init(&subject->launch, CONFIG_UNSEEN, NULL);
	return subject;
}

static void subject_release(struct subject *subject)
{
	free(subject->name);
	free(subject->origin);
	launch_config_release(&subject->launch);
	free(subject->version);
	launch_spec_free(subject->spec);
	free(subject->value);
	doctor_findings_release(&subject->findings);
	doctor_settings_release(&subject->settings);
}

void subjects_release(struct subjects *list)
{
	for (size_t i = 0; i < list->count; i++)
		subject_release(&list->items[i]);
	free(list->items);
	*list = (struct subjects){ 0 };
}

const char *subject_title(const struct subject *subject)
{
	return text_or(subject->name, text_or(subject->origin, "the server"));
}

static bool goes_by(const struct subject *subject, const char *name)
{
	char *model = launch_config_model(&subject->launch),
	     *served = launch_config_get(&subject->launch, "--served-model-name"),
	     *alias = launch_config_get(&subject->launch, "--alias");
	bool does = text_equal(name, subject->name) || text_equal(name, model) ||
	            text_equal(name, served) || text_equal(name, alias);

	free(model);
	free(served);
	free(alias);
	return does;
}

struct subject *subjects_find(const struct subjects *list, const char *model)
{
	struct subject *found = NULL;
	size_t count = 0;

	for (size_t i = 0; i < list->count; i++)
		if (goes_by(&list->items[i], model))
			found = count++ ? NULL : &list->items[i];
	return found;
}

/* Takes the launch. Every launch that is read comes through here. */
static struct subject *add_launch(struct reader *r, struct launch_config *launch, const char *name,
                                  const char *origin)
{
	struct subject *subject = subjects_add(r->list, name);

	launch_config_release(&subject->launch);
	subject->launch = *launch;
	subject->origin = xstrdup(origin);
	return subject;
}

typedef int read_one_fn(struct reader *r, const void *source, const char *name);

/* One server that cannot be read must not hide what is wrong with the others. */
static int read_each(struct reader *r, read_one_fn *read_one, const void *source,
                     const struct strlist *names)
{
	size_t before = r->list->count;

	for (size_t i = 0; i < names->count && !r->session->early_signal; i++)
		if (read_one(r, source, names->items[i]) < 0)
			unchecked(r->findings, "%.200s: %s", names->items[i], r->err->message);
	if (r->list->count == before)
		return -1;
	*r->err = (struct error){ 0 };
	return 0;
}

/* Scripts and compose files, which a bisect can start */

/* Opening a launcher starts nothing. Compose reads its own files best, if it is installed. */
static int open_spec(struct reader *r, const void *source, const char *service)
{
	struct session *s = r->session;
	struct loop *loop = s->loop ? s->loop : loop_new();
	struct launch_spec *spec = xcalloc(1, sizeof(*spec));

	record_copy(map_launch_spec, spec, source);
	xreplace(&spec->service, service);

	struct launcher *launcher = launch_spec_open(spec, false, loop, r->err);
	struct launch_config launch;
	struct strlist files = { 0 };
	int rc = -1;

	strlist_extend(&files, &spec->compose);
	compose_add_implied(&files);
	s->early_signal = loop_signal(loop);
	if (launcher && !s->early_signal) {
		launch_config_copy(&launch, &launcher->base);
		rc = 0;
	} else if (files.count && r->err->kind == ERROR_SETUP && !s->early_signal) {
		*r->err = (struct error){ 0 };
		rc = compose_file_read(&launch, &files, service, r->err);
	}
	if (rc == 0) {
		char *names = strlist_join(&files, ", ");
		struct subject *subject = add_launch(
			r, &launch, service,
			*names                      ? names
			: spec->systemd && launcher ? launcher->owner
						    : text_or(spec->script, "the launch command"));

		subject->spec = spec;
		subject->lacks_url =
			launcher && !launcher->url && !placeholder_is_in(spec->command, "{port}");
		subject->caveat =
			launcher ? NULL : "read without Docker, so without extends or include";
		free(names);
	} else {
		launch_spec_free(spec);
	}
	launcher_finish(launcher, r->err);
	strlist_release(&files);
	if (!s->loop)
		loop_free(loop);
	return rc;
}

/* For a project in which no one service is the model server. Keeps the error if none is. */
static int open_services(struct reader *r, const struct launch_spec *spec)
{
	struct strlist files = { 0 }, names = { 0 };
	struct error ignored;

	strlist_extend(&files, &spec->compose);
	compose_add_implied(&files);

	cJSON *services = compose_file_services(&files, &ignored);

	compose_model_servers(services, &names);

	int rc = names.count > 1 ? read_each(r, open_spec, spec, &names) : -1;

	cJSON_Delete(services);
	strlist_release(&names);
	strlist_release(&files);
	return rc;
}

static int read_params(struct reader *r, const struct launch_params *params, const cJSON *project)
{
	struct launch_spec *spec = NULL;
	int rc = launch_spec_read(&spec, params, project, NULL, false, r->err);

	r->used_service = true;
	if (rc == 0 && spec) {
		rc = open_spec(r, spec, spec->service);
		if (rc < 0 && spec->compose.count && !spec->service)
			rc = open_services(r, spec);
	}
	launch_spec_free(spec);
	return rc;
}

/* A pipe has been read already, and cannot be named again. */
static int read_script(struct reader *r, const struct launch_file *file)
{
	char *folder = getcwd(NULL, 0);
	struct launch_spec spec = { launch_file_shell_text(file),
		                    xstrdup(file->is_piped ? NULL : file->path),
		                    .folder = folder ? folder : xstrdup(".") };

	command_note_secrets(spec.command);

	int rc = open_spec(r, &spec, NULL);

	record_release(map_launch_spec, &spec);
	return rc;
}

/* The other kinds */

static void say_how_to_bisect(struct subject *subject, const struct launch_file *file)
{
	char *folder = path_dir(file->path);

	subject->instead = file->instead;
	switch (file->kind) {
	case FILE_COMPOSE:
		subject->instead = "save the compose file, and add --compose FILE";
		break;
	case FILE_UNIT:
		subject->option = "--systemd";
		if (text_ends(file->path, ".service"))
			subject->value = xstrdup(path_base(file->path));
		else if (text_ends(folder, ".service.d"))
			subject->value = xstrndup(path_base(folder),
			                          strlen(path_base(folder)) - strlen(".d"));
		break;
	case FILE_SBATCH:
		subject->option = "--slurm";
		subject->value = xstrdup(file->path);
		break;
	case FILE_PRESETS:
	case FILE_SWAP:
		subject->option = "--model";
		subject->value = xstrdup(subject->name);
		break;
	case FILE_CMD:
	case FILE_POWERSHELL:
		subject->option = "--url";
		subject->value = launch_config_url(&subject->launch);
		break;
	default:
		break;
	}
	free(folder);
}

static int read_server(struct reader *r, const void *source, const char *name)
{
	const struct launch_file *file = source;
	struct launch_config launch = { 0 };

	if (launch_file_read(file, name, &launch, r->err) < 0 ||
	    launch_config_check_file(&launch, r->err) < 0) {
		launch_config_release(&launch);
		return -1;
	}
	say_how_to_bisect(add_launch(r, &launch, name, path_shown(file->path)), file);
	return 0;
}

static int read_servers(struct reader *r, const struct launch_file *file)
{
	struct strlist names = { 0 };
	bool is_router = file->kind == FILE_PRESETS || file->kind == FILE_SWAP;
	const char *wanted = is_router ? text_or(r->service, r->model) : r->service;
	int rc = launch_file_servers(file, &names, r->err);

	if (rc == 0 && wanted && launch_file_names_servers(file)) {
		r->used_service = true;
		rc = read_server(r, file, wanted);
	} else if (rc == 0) {
		rc = names.count ? read_each(r, read_server, file, &names)
		                 : read_server(r, file, NULL);
	}
	strlist_release(&names);
	return rc;
}

static int read_file(struct reader *r, const struct launch_file *file, struct strlist *compose)
{
	switch (file->kind) {
	case FILE_LOG:
		return 0;
	case FILE_REFUSED:
	case FILE_UNKNOWN:
		return launch_file_refuse(file, r->err);
	case FILE_SCRIPT:
	case FILE_EXECSTART:
		return read_script(r, file);
	case FILE_COMPOSE:
		if (file->is_piped)
			return read_servers(r, file);
		strlist_add(compose, file->path);
		return 0;
	default:
		return read_servers(r, file);
	}
}

/* What --server gives is a shell command, unless it is plainly something else. */
static int read_command(struct reader *r, const char *given, struct strlist *compose)
{
	struct launch_file file = { "the launch command", .is_piped = true };
	int rc = *given == '@' ? launch_file_open(&file, given + 1, r->err) : 0;

	if (*given != '@') {
		buf_adds(&file.text, given);
		launch_file_recognise(&file);
		if (file.kind != FILE_CMD && file.kind != FILE_POWERSHELL)
			file.kind = FILE_SCRIPT;
	}
	if (file.kind == FILE_UNKNOWN)
		file.kind = FILE_SCRIPT;
	if (rc == 0)
		rc = file.kind == FILE_LOG ? launch_file_refuse(&file, r->err)
		                           : read_file(r, &file, compose);
	buf_release(&file.text);
	return rc;
}

/* Routers */

static void add_routed(struct reader *r, const struct subject *outer, const struct router *router,
                       const char *model)
{
	struct launch_config launch;
	struct error why;

	if (router_read(router, model, &launch, &why) < 0) {
		unchecked(r->findings, "%.200s: %s", model, why.message);
		launch_config_release(&launch);
		return;
	}

	struct subject *subject = add_launch(r, &launch, model, outer->origin);

	subject->caveat = outer->caveat;
	subject->instead = outer->instead;
	subject->lacks_url = outer->lacks_url;
	subject->option = "--model";
	subject->value = xstrdup(model);
	if (outer->spec) {
		subject->spec = xcalloc(1, sizeof(*subject->spec));
		record_copy(map_launch_spec, subject->spec, outer->spec);
	}
}

/* Says whether its models have taken the place of a router. */
static bool add_models(struct reader *r, struct subject *outer)
{
	if (!launch_starts_router(&outer->launch))
		return false;

	struct error why;
	struct router *router = router_open(&outer->launch, &why);
	struct strlist models = { 0 };
	size_t before = r->list->count;

	if (router)
		router_models(router, &models);
	for (size_t i = 0; i < models.count; i++)
		add_routed(r, outer, router, models.items[i]);
	xtake(&outer->launch.unread,
	      router ? xstrdup(ROUTER_UNREAD) : xasprintf(ROUTER_UNREAD ": %s", why.message));
	strlist_release(&models);
	router_free(router);
	return r->list->count > before;
}

static void expand_routers(struct reader *r)
{
	struct subjects read = *r->list;

	*r->list = (struct subjects){ 0 };
	for (size_t i = 0; i < read.count; i++) {
		if (add_models(r, &read.items[i]))
			subject_release(&read.items[i]);
		else
			*PUSH(r->list->items, r->list->count) = read.items[i];
	}
	free(read.items);
}

/* Choosing */

static int keep_model(struct reader *r)
{
	struct subjects *list = r->list, kept = { 0 };
	struct buf names = { 0 };

	for (size_t i = 0; i < list->count; i++) {
		buf_separate(&names, ", ");
		buf_adds(&names, subject_title(&list->items[i]));
		if (goes_by(&list->items[i], r->model))
			*PUSH(kept.items, kept.count) = list->items[i];
		else
			subject_release(&list->items[i]);
	}
	if (!kept.count)
		error_input(r->err,
		            "no server here is known to have the model '%s'; choose from: %s",
		            r->model, buf_str(&names));
	free(list->items);
	*list = kept;
	buf_release(&names);
	return kept.count ? 0 : -1;
}

static void note_read(const struct subject *subject, struct doctor_findings *findings)
{
	char *line = xasprintf("%s · %s%s%s", subject->launch.dialect->title, subject->origin,
	                       subject->caveat ? " · " : "", text_or(subject->caveat, ""));

	if (!strlist_has(&findings->checked, line))
		strlist_add(&findings->checked, line);
	free(line);
}

int subjects_read(struct subjects *list, struct session *s, const struct launch_file *files,
                  size_t file_count, const cJSON *project, struct doctor_findings *findings,
                  struct error *err)
{
	const struct launch_params *given = &s->params->launch;
	struct reader r = { list, s, findings, given->service, s->params->model, .err = err };
	struct launch_params rest = *given; /* with the compose files among the others */
	int rc = 0;

	if (given->command && given->compose.count)
		return error_input(
			err, "--server and --compose are two ways to start the server; keep one");
	rest.command = NULL;
	rest.compose = (struct strlist){ 0 };
	strlist_extend(&rest.compose, &given->compose);
	if (given->command)
		rc = read_command(&r, given->command, &rest.compose);
	for (size_t i = 0; i < file_count && rc == 0; i++)
		rc = read_file(&r, &files[i], &rest.compose);
	if (rc == 0 && (launch_is_given(&rest) || project))
		rc = read_params(&r, &rest, project);
	strlist_release(&rest.compose);
	expand_routers(&r);
	if (rc == 0 && r.service && !r.used_service)
		rc = error_input(err, "--service goes with --compose FILE, or another file that "
		                      "names its servers");
	if (rc == 0 && r.model && list->count > 1)
		rc = keep_model(&r);
	for (size_t i = 0; i < list->count && rc == 0; i++)
		note_read(&list->items[i], findings);
	return rc;
}
