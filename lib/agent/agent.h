/* One kind of log, and what its reader has to work with. Private to lib/agent. */
#ifndef AGENT_AGENT_H
#define AGENT_AGENT_H

#include "agent/log.h"
#include "base/text.h"
#include "protocol/protocol.h"

/* A log on its way through a reader. */
struct reading {
	struct agent_log *log;
	const cJSON *given_request;

	/* The records, which are the lines of the text or else the objects of a list. */
	const char *at, *end;
	bool is_list;
	int line;         /* of the current record */
	cJSON *record;    /* the reader may take its members */
	struct span lost; /* the current record, if it is not JSON */
	const char *counted;

	int64_t turn;
	struct logged_request request; /* the next one, as it would be sent now */
	size_t reread_bytes;
};

struct agent {
	const char *name;
	const char *protocol;
	const char *system_key; /* in a request, if its logs keep the system prompt */
	const char *shell_tool, *shell_argument; /* which it offers in any ordinary setup */
	const char *usual_fields; /* of its requests, as JSON, for a log that lacks them */

	/* A log of JSON Lines has a line with the mark in it that is_record() accepts. */
	const char *mark;
	bool (*is_record)(const cJSON *record);
	/* For a log that is one object: where its first record starts, or NULL if it is none. */
	const char *(*find_list)(const char *text, size_t len);

	void (*read)(struct reading *r);
};

extern const struct agent claude_code_agent, codex_agent, opencode_agent, qwen_code_agent,
	qwen_code_request_agent;

/* log.c */
bool reading_next(struct reading *r); /* false at the end; a record that is lost is NULL */
struct entry *reading_add(struct reading *r, cJSON *message); /* to the next request */

/* Unless it is the same as before, this becomes the model of the next request. */
void reading_set_model(struct reading *r, const char *model);

static inline bool has_type(const cJSON *node, const char *types)
{
	return text_is_one_of(json_string(node, "type"), types);
}

/* Detaches a member, or returns NULL. */
static inline cJSON *take_member(cJSON *object, const char *key)
{
	cJSON *member = json_get(object, key);

	return member ? cJSON_DetachItemViaPointer(object, member) : NULL;
}

/* judge.c. Each takes a reply that came to the request, and stands on the line. */
void judge_reply(struct reading *r, const struct logged_request *request, int line,
                 struct reply *reply); /* which it releases */

/* A chat message. The reason is NULL if the log does not keep one. */
void judge_message(struct reading *r, const struct logged_request *request, int line,
                   const cJSON *message, const char *finish_reason, struct usage usage);

/* An error as the agent words it. If status is 0, the text may have it. */
void judge_error(struct reading *r, int64_t status, const char *text);

/* rebuild.c. It takes over the two lists, which are in the protocol's form; tools may be NULL. */
cJSON *rebuild_request(const struct agent *agent, const struct logged_request *request,
                       cJSON *messages, cJSON *tools);

#endif
