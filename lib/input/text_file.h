/* From the bytes that an editor or a shell saved, to UTF-8 with LF line ends. */
#ifndef INPUT_TEXT_FILE_H
#define INPUT_TEXT_FILE_H

#include "base/buf.h"
#include "base/error.h"

enum { FILE_MAX_BYTES = 128 << 20 };

/* Returns false to stop the reading. A piece may end within a line or a character. */
typedef bool text_piece_fn(void *arg, const char *piece, size_t len);

/*
 * Reads a file of any size, or standard input for "-", in bounded memory. UTF-16 and UTF-32 become
 * UTF-8, without the byte order mark. Other bytes stay, line ends and NULs among them: no rule
 * tells Windows-1252 from GBK. Returns 0, or an errno.
 */
int file_read_pieces(const char *path, text_piece_fn *take, void *arg);

/* The same for all of a file, into an empty buffer, and with LF line ends. */
int file_read_text(const char *path, struct buf *out, struct error *err);
int file_read_within(const char *path, size_t most, struct buf *out, struct error *err);

/* The first byte that is not part of a UTF-8 character, or NULL. */
const char *encoding_fault(const char *text, size_t len);

#endif
