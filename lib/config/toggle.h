/* Guesses which variable makes a script leave out an option that it builds. */
#ifndef CONFIG_TOGGLE_H
#define CONFIG_TOGGLE_H

/* "SPEC_N=0"; NULL if no condition seems to govern the option. To be freed. */
char *toggle_find(const char *script, const char *option);

#endif
