/* What doctor has to say about a launch, a log or a live server. */
#ifndef DOCTOR_FINDING_H
#define DOCTOR_FINDING_H

#include "base/json.h"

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
	const char *flags; /* for a bisect to try, separated by spaces; may be NULL */
	const char *link;  /* may be NULL, unless it is BASIS_REPORTED */
	const char *modes; /* of which it is a direct sign or cause, likewise; may be NULL */
};

/* From an entry of data/launch-rules.yaml or data/log-rules.yaml. */
struct rule rule_read(const cJSON *entry);

/* Starts as { 0 }. */
struct doctor_findings {
	struct doctor_finding {
		struct rule rule;
		char *message; /* whole sentences: what was found, why it matters, what to do */
	} *items;
	size_t count;

	/* The scope of the verdict, as phrases for people. */
	struct strlist checked, unchecked;
};

PRINTF(3)
void doctor_findings_add(struct doctor_findings *list, const struct rule *rule, const char *format,
                         ...);

/* Names something that could not be looked at, and why; once, however often it is called. */
PRINTF(2) void unchecked(struct doctor_findings *list, const char *format, ...);

/* The gravest first, and otherwise as they were made. */
void doctor_findings_sort(struct doctor_findings *list);

/* The lowest rank first, and otherwise as they are. */
typedef size_t rule_rank(const void *arg, const struct rule *rule);
void doctor_findings_sort_by(struct doctor_findings *list, rule_rank *rank, const void *arg);

size_t doctor_findings_count(const struct doctor_findings *list, enum severity severity);
void doctor_findings_release(struct doctor_findings *list);

#endif
