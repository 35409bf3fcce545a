/* SHA-256, which none of the linked libraries offers, for digests that other programs have made. */
#ifndef BASE_SHA256_H
#define BASE_SHA256_H

#include <stddef.h>

/* In lower-case hexadecimal. To be freed. */
char *sha256_text(const char *bytes, size_t len);

#endif
