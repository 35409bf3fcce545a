/* Rescuing a stalled turn: whether to, and with which request. No I/O. */
#ifndef TRIAL_NUDGE_H
#define TRIAL_NUDGE_H

#include "classify/classify.h"
#include "protocol/protocol.h"

#define NUDGE_NOTE_OPENER "\n\n["

/* Opens a message that a nudge writes as the user. A bare "continue" could pass for consent. */
#define NUDGE_NOTICE "This is an automatic notice. "

/*
 * Never once a call has come, which the client may already be running; and only on what the request
 * and the reply show, so that a run nudges just where a proxy would.
 */
bool nudge_may_help(const cJSON *request, const struct reply *reply, const struct finding *finding);

bool nudge_rescues(enum mode mode); /* in some replies */

/* Did a nudge meet an error before the client had any of it? Then the stall stands. */
bool nudge_came_to_nothing(const struct reply *reply, const struct finding *finding);

/*
 * Does the client get a stalled reply's answer, so that a nudge must go on from it? A stream's has
 * gone out. Of a whole reply only an announcement is kept, since the model may well have done sound
 * work before it.
 */
bool nudge_keeps_answer(const struct reply *reply, enum mode stall);

/* Adds the answer that the client gets, less any degenerate text at its end. */
void nudge_note_answer(struct buf *shown, const cJSON *request, const struct reply *reply);

/* Ends a message with words that are set off from its own. */
void nudge_add_note(const struct protocol *protocol, cJSON *message, const char *words);

/*
 * The request for a nudge, counted from 1. shown is the answer that the client
 * has seen so far, and may be empty. To be freed.
 */
cJSON *nudge_request(const cJSON *original, enum mode stall, const char *shown, int number);

#endif
