/* Asking the person at the terminal. */
#ifndef CMD_PROMPT_H
#define CMD_PROMPT_H

#include "session/params.h"

/* NULL if there is no terminal. No is the default answer, and that to a stop signal. */
const struct terminal *prompt_terminal(void);

#endif
