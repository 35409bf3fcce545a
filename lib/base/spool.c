#include "base/spool.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"

enum { IN_MEMORY_BYTES = 256 << 10 };

void spool_add(struct spool *s, const char *bytes, size_t len)
{
	buf_add(&s->tail, bytes, len);
	if (s->tail.len < IN_MEMORY_BYTES || s->refused)
		return;
	if (!s->file && (s->file = tmpfile()))
		fcntl(fileno(s->file), F_SETFD, FD_CLOEXEC);
	s->refused = !s->file || file_write_fd(fileno(s->file), s->tail.data, s->tail.len) < 0;
	if (s->refused)
		return;
	s->filed += s->tail.len;
	buf_truncate(&s->tail, 0);
}

void spool_read(const struct spool *s, struct buf *out)
{
	char block[1 << 16];

	for (size_t offset = 0; offset < s->filed;) {
		ssize_t got = pread(fileno(s->file), block, MIN(sizeof(block), s->filed - offset),
		                    (off_t)offset);

		if (got <= 0)
			break;
		buf_add(out, block, (size_t)got);
		offset += (size_t)got;
	}
	buf_add(out, s->tail.data, s->tail.len);
}

void spool_release(struct spool *s)
{
	if (s->file)
		fclose(s->file);
	buf_release(&s->tail);
	*s = (struct spool){ 0 };
}
