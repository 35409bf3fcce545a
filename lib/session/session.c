#include "session/session.h"

#include <stdlib.h>

#include "session/launch_spec.h"
#include "session/target.h"

int session_api(const struct session *s, const struct protocol **api, struct error *err)
{
	const struct session_params *params = s->params;

	*api = params->api   ? protocol_parse(params->api, err)
	       : params->url ? protocol_unless_default(protocol_at(params->url))
	                     : NULL;
	return params->api && !*api ? error_prefix(err, "--api: ") : 0;
}

int session_signal(const struct session *s)
{
	return s->early_signal || !s->loop ? s->early_signal : loop_signal(s->loop);
}

struct launch_config *session_launch_config(struct session *s)
{
	return s->target.launcher ? &s->target.launcher->base : &s->target.unknown_launch;
}

int session_end(struct session *s)
{
	struct target *t = &s->target;
	int rc = restore_finish(s);

	managed_server_release(&t->managed);
	launch_config_release(&t->unknown_launch);
	server_release(&t->server);
	endpoint_release(&t->endpoint);
	launch_spec_free(t->spec);
	observation_release(&t->seen);
	free(t->seen_url);
	free(t->no_owner);
	free(t->model);
	http_free(s->http);
	loop_free(s->loop);
	cJSON_Delete(s->project);
	for (struct step *step = s->steps, *earlier; step; step = earlier) {
		earlier = step->earlier;
		step_free(step);
	}
	return rc;
}
