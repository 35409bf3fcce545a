/* Making a request's setting last: as the server's own default, or else in the client. */
#ifndef FLAGS_DEFAULTS_H
#define FLAGS_DEFAULTS_H

#include "flags/flag.h"

/* Some edits, sorted by who is to make them. Starts as { 0 }. */
struct lasting_change {
	struct strlist launch_edits; /* also those that stand for a request's field */
	struct strlist defaulted;    /* those fields, as dotted paths; a client's own value wins */
	struct strlist client_edits; /* what only a request can carry */
};

/*
 * is_clients says that the context's request is one that the user's client sent, so that a field in
 * it would override any default. can_change_launch is false if qwendiag knows no launch to change.
 */
void lasting_change_of(struct lasting_change *change, const struct strlist *edits,
                       const struct flag_context *ctx, bool is_clients, bool can_change_launch);
void lasting_change_release(struct lasting_change *change);

/* What to put where, for each client that is known. */
struct client_setting {
	const char *client; /* "opencode" */
	const char *place;  /* such as its file, and where in that */
	char *text;         /* to be freed; NULL if this client cannot send it */
};

/* Returns how many there are: for each client, one for fields and one for a system prompt. The
 * array is to be freed. api is NULL for chat completions, which is all that these clients are
 * known on. */
size_t client_settings(struct client_setting **settings, const struct strlist *edits,
                       const struct protocol *api, const char *model);

/* Adds a sentence for each client that may send this field unasked, and so override a default. */
void clients_overriding(const char *field, struct strlist *sentences);

#endif
