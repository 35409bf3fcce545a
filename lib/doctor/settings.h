/* Doctor's account of a server's settings. */
#ifndef DOCTOR_SETTINGS_H
#define DOCTOR_SETTINGS_H

#include "doctor/finding.h"
#include "flags/flag.h"

struct main_setting {
	const char *key, *title;
	char *value; /* or "default", "off" or "unknown"; NULL if the server has no such setting */
};

enum { MAIN_SETTINGS = 8 };

/* Starts as { 0 }, and holds no secret. */
struct doctor_settings {
	char *source; /* "the running process"; NULL if there is nothing to tell */
	struct strlist arguments, variables; /* the server's own, as NAME=value */
	struct main_setting main[MAIN_SETTINGS];
};

/* text names what the launch was read from. What is unknown is explained as unchecked. */
void doctor_settings_read(struct doctor_settings *settings, const struct flag_context *ctx,
                          const char *text, struct doctor_findings *findings);
void doctor_settings_release(struct doctor_settings *settings);

#endif
