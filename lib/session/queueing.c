/* What a launcher whose servers wait in a queue needs of the session. */
#include "base/term.h"
#include "session/target.h"

static void tell(void *arg, const struct launcher *l, const char *text)
{
	const struct session *s = arg;
	const struct fleet *fleet = &s->target.fleet;
	struct progress *progress = s->steps ? s->steps->runner.ctx.progress : NULL;
	struct slot_prefix prefix = { "" };

	if (l->slot < fleet->count)
		prefix = fleet_prefix(fleet, &fleet->servers[l->slot]);
	if (progress)
		progress_note(progress, "%s%s", prefix.s, text);
	else if (!s->params->quiet)
		print_message("%s%s", prefix.s, text);
}

static void make_room(void *arg, const struct launcher *l)
{
	struct fleet *fleet = &((struct session *)arg)->target.fleet;

	if (l->slot < fleet->count)
		fleet_make_room(fleet, &fleet->servers[l->slot]);
}

void queueing_attach(const struct launch_spec *spec, struct launcher *l)
{
	const struct slot_record *slot = &spec->slots[l->slot];

	if (!launcher_queues(l))
		return;
	l->tell = tell;
	l->make_room = make_room;
	xreplace(&l->given_url, spec->url);
	xreplace(&l->job.nodes, slot->node);
	if (slot->cluster)
		xreplace(&l->job.cluster, slot->cluster);
	if (slot->job_name)
		xreplace(&l->job.name, slot->job_name);
}

void queueing_record(struct launch_spec *spec, const struct launcher *l)
{
	struct slot_record *slot = &spec->slots[l->slot];

	slot->port = l->port;
	xreplace(&slot->job_name, l->job.name);
	xreplace(&slot->job, l->job.id);
	xreplace(&slot->cluster, l->job.cluster);
	xreplace(&slot->node, l->job.nodes);
}
