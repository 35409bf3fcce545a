/* --demo: the simulation, in this process, behind a launcher that pretends to restart it. */
#include "session/launch_spec.h"
#include "session/target.h"
#include "sim/sim.h"

/* Long enough for speculation to show as speed. */
#define CHUNK_SECONDS 0.00005

static const char pretended_command[] =
	"vllm serve simulated-qwen --reasoning-parser qwen3 --enable-auto-tool-choice "
	"--tool-call-parser qwen3_xml --kv-cache-dtype fp8 "
	"--speculative-config '{\"method\":\"mtp\",\"num_speculative_tokens\":3}'";

static int restart(struct launcher *l, const struct launch_config *launch,
                   const struct strlist *edits, struct error *err)
{
	(void)edits;
	(void)err;
	sim_set_speculation(l->own, launch_config_has(launch, "--speculative-config"));
	return 0;
}

static bool finds_running(struct launcher *l)
{
	(void)l;
	return true;
}

static void release(struct launcher *l)
{
	sim_stop(l->own);
}

struct launcher *demo_start(const struct step *step, struct error *err)
{
	static const struct launcher_kind kind = { .start = restart,
		                                   .finds_running = finds_running,
		                                   .release = release };
	const struct session_params *params = step->session->params;
	struct loop *loop = step->session->loop;
	struct sim_config config = {
		.listen = "127.0.0.1:0",
		.dialect = dialect_named("vllm"),
		.every_route = true,
		.seed = step->params.seed >= 0 ? (uint64_t)step->params.seed : 1,
		.delay_seconds = CHUNK_SECONDS,
		.demo_fault = true,
		.speculation = true,
		.scenarios = step->plan.scenarios,
		.scenario_count = step->plan.scenario_count,
	};

	if (params->url || launch_is_given(&params->launch)) {
		error_input(err, "--demo and %s name two servers; keep one",
		            params->url ? "--url" : launch_option(&params->launch));
		return NULL;
	}
	/* The same seed would repeat the faults of the trials that the run has already. */
	if (step->params.resume)
		config.seed = (uint64_t)(clock_seconds() * 1e9);

	struct sim *sim = sim_start(loop, &config, err);
	struct launcher *l = sim ? launcher_new(&kind, sim, loop) : NULL;

	if (l) {
		launch_config_init(&l->base, CONFIG_SHELL, pretended_command);
		l->url = xstrdup(sim_url(sim));
	}
	return l;
}
