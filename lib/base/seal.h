/*
 * Telling what this user wrote from what a stranger did. A seal is a keyed hash, and its key is in
 * $XDG_STATE_HOME/qwendiag, or ~/.local/state/qwendiag, which is never shared with a run.
 */
#ifndef BASE_SEAL_H
#define BASE_SEAL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Makes the key at first use. To be freed; NULL if there is no place to keep one. */
char *seal_make(const char *text);

/* seal may be NULL. */
bool seal_matches(const char *seal, const char *text);

/* SipHash-2-4, which none of the linked libraries offers. */
uint64_t siphash(const uint64_t key[2], const void *bytes, size_t len);

#endif
