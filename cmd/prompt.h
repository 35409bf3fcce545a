/* Asking the person at the terminal. */
#ifndef CMD_PROMPT_H
#define CMD_PROMPT_H

#include "launch/launcher.h"

bool prompt_is_possible(void);

/* No is the default, and the answer to a stop signal. */
bool prompt_yes(struct loop *loop, const char *question);

/* Prints each change, and waits for the user to restart the server with it. */
struct launcher *launcher_by_hand(struct loop *loop, const struct dialect *dialect);

#endif
