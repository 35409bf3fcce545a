/* From libyaml's complaint to the line, the cause and a remedy. */
#ifndef INPUT_DOC_YAML_ERROR_H
#define INPUT_DOC_YAML_ERROR_H

#include <yaml.h>

#include "input/doc.h"

/* Sets the error for a parser that has failed on the text, and returns -1. */
int doc_explain_yaml(const struct doc *doc, const yaml_parser_t *p, const char *text, size_t len);

#endif
