/* What doctor has to say about a setup, a log or a live server. */
#ifndef LAUNCH_REMARK_H
#define LAUNCH_REMARK_H

#include "base/buf.h"

enum severity {
	SEVERITY_PROBLEM, /* something is broken, or does not do what it says */
	SEVERITY_WARNING, /* a likely cause of failures, if there are any */
	SEVERITY_NOTE,    /* worth knowing, and no alarm */
};

enum basis {
	BASIS_FACT,     /* from the server's source, or seen on this server */
	BASIS_REPORTED, /* shown by a comparison in a public report */
	BASIS_SUSPECTED,
};

struct rule {
	const char *name; /* public, and never changes */
	enum severity severity;
	enum basis basis;
	const char *flags; /* for a bisect to try, parted by spaces; may be NULL */
	const char *link;  /* may be NULL, unless it is BASIS_REPORTED */
};

/* Starts as { 0 }. */
struct remarks {
	struct remark {
		struct rule rule;
		char *message; /* whole sentences: what was found, why it matters, what to do */
	} *items;
	size_t count;

	/* The scope of the verdict, as phrases for people. */
	struct strlist checked, unchecked;
};

PRINTF(3) void remark(struct remarks *list, const struct rule *rule, const char *format, ...);

/* Names something that could not be looked at, and why; once, however often it is called. */
PRINTF(2) void unchecked(struct remarks *list, const char *format, ...);

/* The gravest first, and otherwise as they were made. */
void remarks_sort(struct remarks *list);
size_t remarks_count(const struct remarks *list, enum severity severity);
void remarks_release(struct remarks *list);

#endif
