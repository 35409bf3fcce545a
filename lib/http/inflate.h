/* Undoes the Content-Encoding of a body. Private to lib/http. */
#ifndef HTTP_INFLATE_H
#define HTTP_INFLATE_H

#include "base/buf.h"
#include "base/error.h"

/*
 * codings is the header's value, such as "gzip". Fails, leaving out empty, for a coding other
 * than gzip, deflate and identity, for damaged data, and if more than limit bytes would result.
 */
int inflate_body(struct buf *out, const struct buf *body, const char *codings, size_t limit,
                 struct error *err);

#endif
