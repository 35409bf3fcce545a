/* A script that `bash -c` runs has its path as $0, but no BASH_SOURCE to find its folder by. */
#ifndef INPUT_BASH_SOURCE_H
#define INPUT_BASH_SOURCE_H

/* The text with $0 wherever it expands BASH_SOURCE. To be freed. */
char *bash_source_as_zero(const char *text);

#endif
