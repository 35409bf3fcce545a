/* qwendiag sim: serve the simulation until a signal comes. */
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "input/quantity.h"
#include "sim/sim.h"

/* "MODE=RATE", or "MODE" for always. */
static int parse_fault(const char *text, double *rates, struct error *err)
{
	const char *equals = strchr(text, '=');
	char *name = xstrndup(text, strcspn(text, "="));
	enum mode mode = MODE_OK;
	int rc = mode_parse(name, &mode, err);

	free(name);
	if (rc < 0)
		return -1;
	if (mode == MODE_OK)
		return error_input(err, "ok is no fault; leave it out");
	if (!parse_rate(equals ? equals + 1 : "1", &rates[mode]))
		return error_input(
			err, "'%s' has no rate from 0 to 1; write it like loop=10%% or loop=0.1",
			text);
	return 0;
}

static int parse_faults(const struct options *o, double *rates, struct error *err)
{
	struct strlist faults = { 0 };
	double total = 0;
	int rc = 0;

	for (size_t i = 0; i < o->faults.count; i++)
		strlist_split(&faults, o->faults.items[i], ',');
	for (size_t i = 0; i < faults.count && rc == 0; i++)
		rc = parse_fault(faults.items[i], rates, err);
	strlist_release(&faults);
	for (enum mode mode = 0; mode < MODE_COUNT; mode++)
		total += rates[mode];
	if (rc == 0 && total > 1 + 1e-9)
		rc = error_input(err, "the rates add up to more than 100%%; lower them");
	return rc < 0 ? error_prefix(err, "--fault: ") : 0;
}

static void tell_of_spared_routes(const struct sim_config *config)
{
	for (enum mode mode = 0; mode < MODE_OK; mode++) {
		if (config->fault_rates[mode] == 0 && config->poison_rates[mode] == 0)
			continue;
		for (const struct protocol *const *p = protocols; *p; p++)
			if (sim_serves(config, *p) && !sim_can_show(config->dialect, *p, mode))
				print_message("%s will not happen on %s, which cannot show it",
				              modes[mode].name, (*p)->title);
	}
}

static int serve(const struct sim_config *config, struct error *err)
{
	struct loop *loop = loop_new();
	struct sim *sim = sim_start(loop, config, err);
	int status = sim ? EXIT_OK : -1;

	if (sim) {
		printf("%s\n", sim_url(sim));
		fflush(stdout);
		print_message("simulating %s; Ctrl-C stops it", config->dialect->title);
		tell_of_spared_routes(config);
		while (loop_turn(loop))
			;
	}
	sim_stop(sim);
	loop_free(loop);
	return status;
}

int cmd_sim(const struct options *o, struct error *err)
{
	struct sim_config config = {
		.listen = o->listen ? o->listen : "127.0.0.1:0",
		.dialect = dialect_named(o->dialect ? o->dialect : "vllm"),
		.model = o->session.model,
		.api_key = o->api_key,
		.context = MAX(o->context_size, 0),
		.seed = o->step.seed >= 0 ? (uint64_t)o->step.seed : 1,
		.delay_seconds = MAX(o->delay, 0),
		.fixed_seed = o->fixed_seed,
		.greedy = o->greedy,
		.first_dead_chat = o->die_after + 1,
	};
	struct plan plan = { 0 };

	if (!config.dialect) {
		char *names = dialect_names();

		error_input(err, "unknown dialect '%s'; choose %s", o->dialect, names);
		free(names);
		return -1;
	}

	int status = parse_faults(o, config.fault_rates, err);

	if (status == 0 && o->poison && parse_fault(o->poison, config.poison_rates, err) < 0)
		status = error_prefix(err, "--poison: ");
	for (size_t i = 0; i < o->arguments.count && status == 0; i++) {
		struct scenario *scenario = scenario_load(o->arguments.items[i], err);

		status = scenario ? plan_add(&plan, scenario, NULL, err) : -1;
	}
	config.scenarios = plan.scenarios;
	config.scenario_count = plan.scenario_count;
	if (status == 0)
		status = serve(&config, err);
	plan_release(&plan);
	return status;
}
