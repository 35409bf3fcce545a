/* What the value of a switch, a size or a number type means to a server. */
#ifndef CONFIG_SETTING_H
#define CONFIG_SETTING_H

#include "config/launch_config.h"

/*
 * Is an option turned on, or off? Its last spelling decides, or else its variable. Neither holds
 * if it is left to the server, or its value cannot be read.
 */
bool setting_is_on(const struct launch_config *launch, const char *option);
bool setting_is_off(const struct launch_config *launch, const char *option);

/* The number that the server takes a text for, such as 32k; NAN if none, or NULL. */
double setting_number(const struct dialect *dialect, const char *text);

/* Is it a number with a unit, or with commas, that the server does not understand? */
bool setting_is_misread(const struct dialect *dialect, const char *text);

/* The width of a number type: 16 for NULL and "auto", and less for any that is not known as
 * precise. */
int type_bits(const char *type);

#endif
