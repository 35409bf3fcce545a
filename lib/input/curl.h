/*
 * The request inside a pasted curl command, or PowerShell's like of it. Nothing
 * in it is run, read or followed.
 */
#ifndef INPUT_CURL_H
#define INPUT_CURL_H

#include "input/doc.h"

/* The start of the first such command that opens a line, or NULL. */
const char *curl_command_in(const char *text);

/* The body that the command posts. *url, to be freed, is the word that looks like its URL. */
cJSON *curl_command_request(const struct doc *doc, const char *text, char **url);

#endif
