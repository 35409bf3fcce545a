/* From the bytes that an editor or a shell saved, to UTF-8 with LF line ends. */
#ifndef BASE_ENCODING_H
#define BASE_ENCODING_H

#include "base/buf.h"

/*
 * Decodes UTF-16 and UTF-32, drops byte order marks, and turns CRLF and CR into
 * LF. Other bytes stay: no rule tells Windows-1252 from GBK or Shift JIS.
 */
void encoding_normalise(struct buf *text);

/* The first byte that is not part of a UTF-8 character, or NULL. */
const char *encoding_fault(const char *text, size_t len);

#endif
