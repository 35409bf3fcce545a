/* What the detectors share. Private to lib/classify. */
#ifndef CLASSIFY_DETECTOR_H
#define CLASSIFY_DETECTOR_H

#include "classify/classify.h"
#include "protocol/protocol.h"

enum refusal {
	REFUSAL_NONE,
	REFUSAL_SETUP,
	REFUSAL_OVERFLOW,
	REFUSAL_REQUEST,
	REFUSAL_PARSE,
	REFUSAL_OTHER,
};

/* The facts, and what several detectors would otherwise each work out. */
struct subject {
	const struct facts *facts;
	const struct reply *reply;
	const cJSON *request;             /* in chat's form; NULL unless its tools are known */
	struct request_view asked;        /* the request as it was sent, for its settings */
	struct request_view conversation; /* in chat's form, for its messages */
	enum finish finish;
	struct reply_parts parts;
	enum refusal refusal;

	bool thought, answered, called; /* with more than white space */
	bool finished;                  /* the server saw it through, without an error */
	bool at_cap;
	bool stopped; /* finished, and by the model's own choice */

	struct finding junk; /* MODE_OK, or what only the texture of the last field shows */
};

/* Fills in the finding, and returns true. */
PRINTF(3) bool found(struct finding *f, enum field where, const char *format, ...);

/* The field that was being written when the reply ended. */
enum field last_field(const struct subject *s);

/* For FIELD_CALL, the last call's arguments. */
struct span field_text(const struct subject *s, enum field field);

/* What the reply's protocol calls the reason for its end. */
static inline const char *finish_key(const struct subject *s)
{
	return reply_protocol(s->reply)->finish_key;
}

/* degenerate_reply.c */
struct finding junk_of(const struct subject *s);
detector detect_garbage, detect_loop, detect_word_salad;

/* transport.c */
enum refusal refusal_of(const struct reply *reply, const cJSON *request);
detector detect_context_overflow, detect_request_rejected, detect_server_parse_error,
	detect_server_error, detect_hang, detect_stream_cut, detect_setup_error;

/* tokens.c */
bool reached_cap(const struct subject *s);
bool may_hide_cap(const struct subject *s); /* its route would not show one, and none is known */
detector detect_token_limit, detect_output_swallowed, detect_context_truncated;

/* lost_call.c */
detector detect_call_in_thinking, detect_call_in_answer;
char *call_left_in_answer(const struct subject *s); /* a declared tool, to be freed; or NULL */

/* bad_call.c */
detector detect_bad_call_stream, detect_bad_call_name, detect_bad_call_json, detect_bad_call_args,
	detect_finish_mismatch, detect_tool_choice_ignored;

/* format.c */
detector detect_bad_format;

/* stops.c */
detector detect_stop_string, detect_answer_in_thinking, detect_stop_in_thinking, detect_empty_turn,
	detect_stop_mid_task, detect_content_filter, detect_wrong_answer;

/* leak.c */
detector detect_markup_leak;
/* Did the user or the system prompt bring the token up, in its opening or closing form? */
bool was_asked_about(const struct request_view *request, struct span token);

/* tool_loop.c */
detector detect_tool_loop;

#endif
