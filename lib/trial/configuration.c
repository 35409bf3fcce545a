#include "trial/configuration.h"

#include <stdlib.h>

#include "base/text.h"
#include "trial/runner.h"

void configuration_init(struct configuration *c, const char *label, const struct strlist *edits)
{
	struct buf system = { 0 };

	*c = (struct configuration){ .label = xstrdup(label), .patch = json_new_object() };
	for (size_t i = 0; edits && i < edits->count; i++) {
		strlist_add(&c->edits, edits->items[i]);
		if (edit_needs_restart(edits->items[i]))
			strlist_add(&c->launch_edits, edits->items[i]);
	}
	edits_for_request(&c->edits, c->patch, &system);
	c->system = system.data;
	c->api = edits_api(&c->edits, NULL);

	/* With its parser taken away, thinking that breaks off must not pass for an answer. */
	if (strlist_has(&c->edits, "drop-args:--reasoning-parser") ||
	    strlist_has(&c->edits, "request:reasoning_format=none"))
		c->inline_replies = REPLIES_TO_KNOW_HABIT - 1;
}

void configuration_release(struct configuration *c)
{
	free(c->label);
	strlist_release(&c->edits);
	strlist_release(&c->launch_edits);
	cJSON_Delete(c->patch);
	free(c->system);
}

bool configuration_is_served(const struct configuration *c, const struct runner *runner)
{
	const struct managed_server *server = runner->managed;

	if (!server)
		return !c->launch_edits.count;
	return !server->needs_restart && strlist_equal(&server->edits, &c->launch_edits);
}

enum stop configuration_switch(const struct configuration *c, struct runner *runner,
                               bool has_started_before, struct error *err)
{
	struct managed_server *server = runner->managed;

	xreplace(&server->label, c->label);
	strlist_release(&server->edits);
	strlist_extend(&server->edits, &c->launch_edits);
	server->needs_restart = true;

	enum stop stop =
		managed_server_start(server, has_started_before, runner_deadline(runner), err);

	server->needs_restart = stop != STOP_DONE;
	return stop;
}

enum blame configuration_blame(struct runner *runner, enum stop stop)
{
	struct managed_server *server = runner->managed;

	runner->fruitless_restarts = 0;
	if (stop == STOP_ERROR && runner->refused && runner->refused->edits.count)
		return BLAME_REQUEST;
	if (stop != STOP_SERVER_DOWN || !server || server->needs_restart || !server->edits.count)
		return BLAME_NONE;
	server->needs_restart = true;
	return BLAME_LAUNCH;
}
