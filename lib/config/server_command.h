/* Where the server stands in a shell text, going by its words as written. Private to lib/config. */
#ifndef CONFIG_SERVER_COMMAND_H
#define CONFIG_SERVER_COMMAND_H

#include "config/docker_run.h"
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

/* Any simple command of the same text, whose script it borrows. It is empty if it starts nothing.
 */
struct server_command server_command_at(const struct server_command *whole, size_t first);

static inline const char *word_at(const struct server_command *cmd, size_t i)
{
	return i < cmd->script.count ? cmd->script.tokens[i].value : "";
}

/* The rest hold for a command's final words too. */

enum likelihood { NO_PROGRAM, ANY_PROGRAM, TAKES_SERVER_OPTIONS, KNOWN_SERVER };

enum likelihood likelihood_of_unknown(const struct strlist *words);

/* Does this program, with this next word, only name servers and never start one? */
bool starts_no_server(const char *program, const char *next);
bool is_shell(const char *program);

/* The server that a word starts, or NULL. *count is 2 if the next word is its subcommand, else 1.
 */
const struct dialect *server_program(const char *word, const char *next, size_t *count);

/* As docker_run_next(), but steps over a variable that stands for more options. */
bool run_option_next(const struct strlist *words, size_t from, struct run_option *option);

#endif
