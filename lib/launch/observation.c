#include "launch/observation.h"

#include <stdlib.h>

#include "base/quote.h"
#include "base/text.h"
#include "config/command.h"
#include "config/logged_args.h"
#include "config/reading.h"
#include "config/router.h"
#include "launch/process_launcher.h"

static void observe_process(struct observation *o, const struct dialect *dialect,
                            const struct endpoint *endpoint)
{
	const struct process *process = &o->running.process;
	struct launch_config launch = { 0 };

	running_server_find(&o->running, http_loop(endpoint->http), &endpoint->url);
	if (process->pid)
		launch_of_process(&launch, process);
	/* Another program may only take options like a server's. */
	if (process->pid && launch.dialect == dialect && !launch_starts_router(&launch)) {
		o->source = "the running process";
		o->args = launch_config_args(&launch).words;
		o->is_verbatim = true;
		o->env = launch.unread ? NULL : json_copy(launch_reading(&launch)->starts->env);
		o->command = command_excerpt(launch.command);
	}
	launch_config_release(&launch);
}

static char *command_of(const struct dialect *dialect, const struct strlist *args)
{
	struct buf text = { 0 };

	buf_adds(&text, text_or(data_text(json_first(dialect_get(dialect, "launch.programs"))),
	                        UNSEEN_PROGRAM));
	for (size_t i = 0; i < args->count; i++)
		quote_argument(&text, args->items[i]);
	return text.data;
}

void observe(struct observation *o, const struct server *server, const struct endpoint *endpoint,
             const struct server_log *log)
{
	observation_release(o);
	o->is_verbatim = router_seen_args(server, endpoint, &o->args);
	if (o->is_verbatim)
		o->source = "the router";
	else if (!server->dialect->is_generic)
		observe_process(o, server->dialect, endpoint);
	if (!o->source && log && log->arguments && logged_args_read(log->arguments, &o->args))
		o->source = "the server's log";
	if (o->source && !o->command) {
		o->command = command_of(server->dialect, &o->args);
		command_cut_to_excerpt(&o->command, "");
	}
}

void observation_release(struct observation *o)
{
	strlist_release(&o->args);
	cJSON_Delete(o->env);
	free(o->command);
	running_server_release(&o->running);
	*o = (struct observation){ 0 };
}

void observation_as_launch(const struct observation *o, const struct dialect *dialect,
                           struct launch_config *launch)
{
	char *command = o->source ? command_of(dialect, &o->args) : NULL;

	launch_config_init(launch, command ? CONFIG_SHELL : CONFIG_UNSEEN, command);
	launch->dialect = dialect;
	launch->inherited = o->env ? json_copy(o->env) : json_new_object();
	if (command && !o->env)
		launch->unread = xstrdup("the server's variables, which cannot be seen from here");
	observation_apply(o, launch);
	free(command);
}

void observation_apply(const struct observation *o, struct launch_config *launch)
{
	/* A log also lists what a --config file gave, which an edit finds better in the text. */
	if (!o->source || launch_starts_router(launch) ||
	    (!o->is_verbatim && launch_config_has(launch, "--config")))
		return;
	strlist_release(&launch->seen);
	strlist_extend(&launch->seen, &o->args);
	launch->seen_in = o->source;
}

static bool same_value(const char *a, const char *b)
{
	return a == b || text_equal(a, b);
}

static const char *written(const struct launch_config *launch, const char *option)
{
	return args_get(&(struct args){ launch->dialect, launch_reading(launch)->starts->args },
	                option);
}

static bool lacks_option(const struct observation *o, const struct launch_config *base,
                         const struct launch_config *started, const char *option)
{
	const char *is = args_get(&(struct args){ base->dialect, o->args }, option);
	const char *wanted = written(started, option);

	if (launch_config_doubts(started, option) || value_is_unknown(wanted))
		return false;
	if (o->is_verbatim)
		return !same_value(is, wanted);
	return is &&
	       (!wanted ||
	        text_equal(is, args_get(&(struct args){ base->dialect, base->seen }, option)));
}

static char *first_lacking(const struct observation *o, const struct launch_config *base,
                           const struct launch_config *changed, const struct launch_config *started,
                           const struct launch_config *side)
{
	const struct reading *reading = launch_reading(side);

	for (size_t i = 0; i < reading->count; i++) {
		struct args args = { side->dialect, reading->starts[i].args };

		for (struct arg arg = { 0 }; args_next(&args, &arg);) {
			bool is_changed = arg.value && (!same_value(written(base, arg.word),
			                                            written(changed, arg.word)) ||
			                                (i && !written(changed, arg.word)));

			if (is_changed && lacks_option(o, base, started, arg.word))
				return xstrndup(arg.word, strcspn(arg.word, "="));
		}
	}
	return NULL;
}

char *observation_lacks(const struct observation *o, const struct launch_config *base,
                        const struct launch_config *changed, const struct launch_config *started)
{
	char *name = o->source ? first_lacking(o, base, changed, started, base) : NULL;

	if (o->source && !name)
		name = first_lacking(o, base, changed, started, changed);
	json_foreach(variable, o->env ? changed->env : NULL) {
		char *wanted = launch_config_env(started, variable->string);

		if (!name && !json_equal(variable, json_get(base->env, variable->string)) &&
		    !value_is_unknown(wanted) &&
		    !same_value(wanted, json_string(o->env, variable->string)))
			name = xstrdup(variable->string);
		free(wanted);
	}
	return name;
}
