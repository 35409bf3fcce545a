/* Where the server stands in a shell text. Private to lib/config. */
#ifndef CONFIG_SERVER_COMMAND_H
#define CONFIG_SERVER_COMMAND_H

#include "input/script.h"
#include "server/dialect.h"

#define NONE SIZE_MAX

/* Indices are into the tokens. */
struct server_command {
	const char *text; /* borrowed */
	struct script script;
	const struct dialect *dialect; /* NULL unless the program or image is known */

	size_t first;      /* of the simple command */
	size_t args, end;  /* of the server's arguments, and past them */
	size_t run, image; /* in a `docker run`; else NONE */
	size_t inner;      /* a word that is itself the server's command; else NONE */
	size_t starts;     /* how many commands start a known server; this is the last */
};

/* To be released through its script. */
struct server_command server_command_find(const char *text);

static inline const char *word_at(const struct server_command *cmd, size_t i)
{
	return i < cmd->script.count ? cmd->script.tokens[i].value : "";
}

#endif
