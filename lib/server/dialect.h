/* What is known of each kind of server: the files of data/servers/. All lasts for the process. */
#ifndef SERVER_DIALECT_H
#define SERVER_DIALECT_H

#include "input/data.h"
#include "protocol/translate.h"

/* The most used keys of a server's file. data/server-keys.yaml explains these and the rest. */
struct dialect {
	const char *name;  /* in options and files */
	const char *title; /* for people */
	bool is_generic;   /* it stands for any server of no known kind */
	int port;
	const char *owner;
	const struct protocol *api; /* the route of which all this is true; see dialect_on() */
	const char *max_tokens_field;
	const char *thinking_off; /* one or more assignments, separated by spaces */
	bool seeds_once;
	const cJSON *file;
};

/* In their order, and then one with a NULL name. */
const struct dialect *dialect_list(void);
size_t dialect_count(void);

const struct dialect *dialect_named(const char *name); /* NULL if unknown */
const struct dialect *dialect_generic(void);

/* The same server on one of its routes: its file, under what `apis` says of that route. */
const struct dialect *dialect_on(const struct dialect *dialect, const struct protocol *api);

/* Does a request's field, in chat's spelling or the route's own, never reach the model? */
bool dialect_ignores(const struct dialect *dialect, const char *field);

/* "llama.cpp", or "llama.cpp on Messages". */
const char *dialect_route_title(const struct dialect *dialect);

/* request_translate(), with earlier reasoning where this server reads it on its route. */
cJSON *dialect_translate(const struct dialect *dialect, const cJSON *request);

/* A program that starts servers and speaks as they do, so it is not in the list. */
const struct dialect *dialect_llama_swap(void);

/* Walks from dialect_list() through all that a command may start, that one too; then NULL. */
const struct dialect *dialect_next_program(const struct dialect *dialect);

/* For messages: "a, b or c". The first has every name, the second the servers that one launches. */
char *dialect_names(void);
char *dialect_titles(void);

/* These take a key of the server's file, as a dotted path. Text is as data_text() gives it. */
const cJSON *dialect_get(const struct dialect *dialect, const char *key);
const char *dialect_text(const struct dialect *dialect, const char *key);
bool dialect_has(const struct dialect *dialect, const char *key); /* present, and not false */

/* What all the servers have under a key, as one list without repeats. */
const cJSON *dialects_gather(const char *key);

/* The option or variable for a key of `settings`; NULL if there is none. */
const char *dialect_setting(const struct dialect *dialect, const char *name);

/* The server's own name for a request field. */
const char *dialect_field(const struct dialect *dialect, const char *field);

#endif
