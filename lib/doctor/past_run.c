#include "doctor/past_run.h"

#include "base/text.h"

static void count_trial(void *arg, const struct trial *trial)
{
	int64_t *counts = arg;

	counts[trial->finding.mode]++;
}

int past_run_open(struct rundir *run, const char *path, struct symptom *symptom, struct error *err)
{
	int64_t counts[MODE_COUNT] = { 0 };

	if (rundir_open(run, path, err) < 0 || rundir_each_trial(run, count_trial, counts, err) < 0)
		return -1;
	symptom_add_counts(symptom, counts);
	return 0;
}

void past_run_add_subject(const struct rundir *run, struct subjects *subjects)
{
	const struct server_record *server = &run->manifest.server;
	const struct launch_spec *spec = run->manifest.launcher;
	const char *command = server->command;

	if (!command && spec)
		command = text_or(spec->service_command, spec->command);
	if (!command)
		return;

	struct subject *subject = subjects_add(subjects, NULL);

	/* As a service's command it has none of this machine's variables or files. */
	launch_config_release(&subject->launch);
	launch_config_init(&subject->launch, CONFIG_COMPOSE, command);
	if (!server->command)
		subject->launch.unread =
			xstrdup("the server's variables and mounts: the run did not keep them");
	subject->origin = xstrdup("the run's launch command");
	subject->version = xstrdup(server->version);
}

const char *past_run_log(const struct rundir *run, struct buf *text)
{
	const char *name = run->manifest.launch_count ? run->manifest.launches->log : NULL;

	/* A stranger's run.json could name any file. */
	if (!name || !text_starts(name, "logs/") || strstr(name, "..") ||
	    stored_text(run->path, name, text, &(struct error){ 0 }) < 0)
		return NULL;
	return text_is_blank(buf_str(text), text->len) ? NULL : name;
}
