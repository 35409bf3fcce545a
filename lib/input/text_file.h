/* From the bytes that an editor or a shell saved, to UTF-8 with LF line ends. */
#ifndef INPUT_TEXT_FILE_H
#define INPUT_TEXT_FILE_H

#include "base/buf.h"
#include "base/error.h"

/*
 * Reads a file, or standard input for "-", into an empty buffer as UTF-8
 * with LF line ends, however an editor or PowerShell saved it.
 */
int file_read_text(const char *path, struct buf *out, struct error *err);
int file_read_within(const char *path, size_t most, struct buf *out, struct error *err);

/*
 * Decodes UTF-16 and UTF-32, drops byte order marks, and turns CRLF and CR into
 * LF. Other bytes stay: no rule tells Windows-1252 from GBK or Shift JIS.
 */
void encoding_normalise(struct buf *text);

/* The first byte that is not part of a UTF-8 character, or NULL. */
const char *encoding_fault(const char *text, size_t len);

#endif
