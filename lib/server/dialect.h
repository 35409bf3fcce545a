/* Where the servers differ, as one table. */
#ifndef SERVER_DIALECT_H
#define SERVER_DIALECT_H

#include "base/json.h"

enum dialect_id {
	DIALECT_GENERIC,
	DIALECT_VLLM,
	DIALECT_SGLANG,
	DIALECT_LLAMA_CPP,
	DIALECT_OLLAMA,
	DIALECT_OPENAI,
	DIALECT_COUNT,
};

struct dialect {
	enum dialect_id id;
	const char *name;  /* in options and files */
	const char *title; /* for people */
	int port;          /* its default; 0 if it has none */

	const char *owner; /* owned_by in the list of models */
	const char *version_path, *version_key;
	const char *tokenize_path, *tokenize_key;

	/* The fields from which it reads earlier reasoning. NULL: the one that it wrote. */
	const char *reasoning_in;
	const char *max_tokens_field;
	const char *ignored_fields; /* those of other servers that it takes without a word */
	const char *thinking_off;   /* as --set takes it */

	/* Its --seed starts one sequence for all requests, rather than each request's own. */
	bool seeds_once;
};

extern const struct dialect dialects[DIALECT_COUNT];

const struct dialect *dialect_named(const char *name); /* NULL if unknown */

/* Moves an assistant message's reasoning to where this server reads it. */
void dialect_place_reasoning(const struct dialect *dialect, cJSON *message);

#endif
