#include "flags/defaults.h"

void lasting_change_of(struct lasting_change *change, const struct strlist *edits,
                       const struct flag_context *ctx, bool is_clients, bool can_change_launch)
{
	(void)ctx;
	(void)is_clients;
	(void)can_change_launch;
	for (size_t i = 0; i < edits->count; i++)
		strlist_add(edit_needs_restart(edits->items[i]) ? &change->launch_edits
		                                                : &change->client_edits,
		            edits->items[i]);
}

void lasting_change_release(struct lasting_change *change)
{
	strlist_release(&change->launch_edits);
	strlist_release(&change->defaulted);
	strlist_release(&change->client_edits);
}

size_t client_settings(struct client_setting **settings, const struct strlist *edits,
                       const char *model)
{
	(void)edits;
	(void)model;
	*settings = NULL;
	return 0;
}
