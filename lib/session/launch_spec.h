/* How the server is to be started: by the parameters, by a resumed run, or by qwendiag.yaml. */
#ifndef SESSION_LAUNCH_SPEC_H
#define SESSION_LAUNCH_SPEC_H

#include "session/params.h"

/*
 * *spec is NULL if nothing says how the server starts. project and resumed may be NULL. For a
 * resumed run, this changes to the folder in which that began, and reads again the script of which
 * the run has only an excerpt. For a foreign run, only what the user gives is used; `yes` lets
 * qwendiag.yaml count as that.
 */
int launch_spec_read(struct launch_spec **spec, const struct launch_params *given,
                     const cJSON *project, const struct rundir *resumed, bool yes,
                     struct error *err);

/* For a script that has been changed on purpose. */
int launch_spec_read_again(struct launch_spec *spec, struct error *err);
void launch_spec_free(struct launch_spec *spec);

/*
 * Starts nothing. as_running reads a compose service from the files of its running container, and
 * finds out whether a systemd unit may be restarted.
 */
struct launcher *launch_spec_open(const struct launch_spec *spec, bool as_running,
                                  struct loop *loop, struct error *err);

/* The server gets its launcher's environment, and may print that in its log. */
void launch_spec_note_secrets(const struct launch_spec *spec, const struct launch_config *launch);

/* Adds the compose files that the launcher reads. Are they the ones that were named? */
bool launch_spec_files(const struct launch_spec *spec, const struct launcher *launcher,
                       struct strlist *files);

/* The first option that was given, of those that say how the server starts; or NULL. */
const char *launch_option(const struct launch_params *given);

static inline bool launch_is_given(const struct launch_params *given)
{
	return launch_option(given) != NULL;
}

#endif
