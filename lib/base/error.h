/* Why something could not be done. A reply that fails is a finding, never an error. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include "base/alloc.h"

enum error_kind {
	ERROR_INPUT = 1, /* bad usage, or a bad file */
	ERROR_SETUP,     /* the server or the machine does not allow a test */
	ERROR_BUDGET,    /* it ran out before there was anything to report */
};

struct error {
	enum error_kind kind; /* 0 until set */
	char message[4096];   /* lower case: the subject, the cause, then the remedy */
};

/* All of these return -1, so that a caller can return their value. */
PRINTF(2) int error_input(struct error *err, const char *format, ...);
PRINTF(2) int error_setup(struct error *err, const char *format, ...);
PRINTF(2) int error_prefix(struct error *err, const char *format, ...);
PRINTF(2) int error_append(struct error *err, const char *format, ...);

#endif
