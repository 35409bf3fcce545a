#include "doctor/finding.h"

#include <stdarg.h>
#include <stdlib.h>

#include "base/text.h"
#include "input/data.h"

enum { MOST_UNCHECKED = 200 };

struct rule rule_read(const cJSON *entry)
{
	const char *severity = json_string(entry, "severity"), *basis = json_string(entry, "basis");

	return (struct rule){
		.name = json_string(entry, "name"),
		.severity = text_equal(severity, "problem")   ? SEVERITY_PROBLEM
		            : text_equal(severity, "warning") ? SEVERITY_WARNING
		                                              : SEVERITY_NOTE,
		.basis = text_equal(basis, "fact")       ? BASIS_FACT
		         : text_equal(basis, "reported") ? BASIS_REPORTED
		                                         : BASIS_SUSPECTED,
		.flags = data_text(json_get(entry, "flags")),
		.link = json_string(entry, "link"),
		.modes = data_text(json_get(entry, "modes")),
	};
}

void doctor_findings_add(struct doctor_findings *list, const struct rule *rule, const char *format,
                         ...)
{
	struct buf message = { 0 };
	va_list args;

	va_start(args, format);
	buf_vaddf(&message, format, args);
	va_end(args);
	*PUSH(list->items, list->count) = (struct doctor_finding){ *rule, buf_detach(&message) };
}

void unchecked(struct doctor_findings *list, const char *format, ...)
{
	struct buf phrase = { 0 };
	va_list args;

	va_start(args, format);
	buf_vaddf(&phrase, format, args);
	va_end(args);
	if (!strlist_has(&list->unchecked, buf_str(&phrase)) &&
	    list->unchecked.count < MOST_UNCHECKED)
		strlist_add(&list->unchecked, buf_str(&phrase));
	buf_release(&phrase);
}

void doctor_findings_sort_by(struct doctor_findings *list, rule_rank *rank, const void *arg)
{
	for (size_t i = 1; i < list->count; i++) {
		struct doctor_finding moved = list->items[i];
		size_t own = rank(arg, &moved.rule), place = i;

		for (; place && rank(arg, &list->items[place - 1].rule) > own; place--)
			list->items[place] = list->items[place - 1];
		list->items[place] = moved;
	}
}

static size_t severity_of(const void *arg, const struct rule *rule)
{
	(void)arg;
	return rule->severity;
}

void doctor_findings_sort(struct doctor_findings *list)
{
	doctor_findings_sort_by(list, severity_of, NULL);
}

size_t doctor_findings_count(const struct doctor_findings *list, enum severity severity)
{
	size_t count = 0;

	for (size_t i = 0; i < list->count; i++)
		count += list->items[i].rule.severity == severity;
	return count;
}

void doctor_findings_release(struct doctor_findings *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->items[i].message);
	free(list->items);
	strlist_release(&list->checked);
	strlist_release(&list->unchecked);
	*list = (struct doctor_findings){ 0 };
}
