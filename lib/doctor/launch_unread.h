/* What the launch rules cannot see, and so must neither pass nor call missing. Private. */
#ifndef DOCTOR_LAUNCH_UNREAD_H
#define DOCTOR_LAUNCH_UNREAD_H

#include "doctor/launch_facts.h"

/* These record each gap as unchecked. This one returns whether every option is in sight. */
bool unread_arguments(struct launch_facts *f);
void unread_value(struct launch_facts *f, const char *setting, const char *value);

/* The model, the release, and what a live server's routes did not show. */
void unread_background(struct launch_facts *f);

#endif
