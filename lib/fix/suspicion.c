/* What doctor and `why` make of the server. It orders the flags, and is never evidence. */
#include <stdlib.h>

#include "base/file.h"
#include "base/term.h"
#include "base/text.h"
#include "doctor/launch_rules.h"
#include "doctor/probes.h"
#include "doctor/symptom.h"
#include "fix/steps.h"
#include "why/why.h"

/* At a rate of a third, the failure recurs within these nine times in ten. */
enum { MOST_REPLAYS = 6 };

void fix_examine(struct fix_result *f)
{
	const struct target *t = &f->step->session->target;
	struct flag_context context = step_flag_context(f->step);
	struct doctor_findings findings = { 0 };
	struct fix_notes *notes = &f->notes;

	launch_check(&context, &findings);
	/* If the server stops answering, the trials that follow will say so. */
	probes_run(&t->endpoint, &t->server, f->step->live, step_api(f->step), PROBE_BASICS,
	           &findings, &(struct error){ 0 });
	doctor_findings_sort(&findings);
	for (size_t i = 0; i < findings.count; i++) {
		const struct doctor_finding *finding = &findings.items[i];
		bool is_alarm = finding->rule.severity != SEVERITY_NOTE;

		strlist_split(is_alarm ? &notes->early : &notes->likely,
		              text_or(finding->rule.flags, ""), ' ');
		if (is_alarm)
			strlist_add(&notes->findings, finding->message);
		if (is_alarm && !f->step->session->params->quiet)
			print_message("%s", finding->message);
	}
	notes->is_examined = true;
	doctor_findings_release(&findings);
}

void fix_rank_suspects(struct fix_notes *notes)
{
	struct symptom symptom = { 0 };

	symptom_add(&symptom, notes->mode);
	symptom_rank_flags(&symptom, &notes->early);
	symptom_rank_flags(&symptom, &notes->likely);
	symptom_release(&symptom);
}

void fix_name_layer(struct fix_result *f)
{
	struct step_params params = fix_step_params(f, &f->step->settings);
	struct why_result why = { 0 };
	struct fix_notes *notes = &f->notes;
	char *logs = path_join(f->step->dir.path, "why");

	params.trials = MOST_REPLAYS;
	params.out = logs;
	path_remove(logs);

	bool is_named = why_run(f->step->session, &params, &(struct why_params){ notes->failure },
	                        &why, &(struct error){ 0 }) == 0 &&
	                why.verdict.layer != LAYER_UNKNOWN;

	if (!session_signal(f->step->session))
		notes->layer = xstrdup(layer_name(is_named ? why.verdict.layer : LAYER_UNKNOWN));
	if (notes->layer && is_named) {
		const cJSON *entry = json_get(data_file("layers"), notes->layer);

		notes->evidence = xstrdup(buf_str(&why.verdict.evidence));
		json_strings(json_get(entry, "early"), &notes->early);
		json_strings(json_get(entry, "likely"), &notes->likely);
	}
	why_result_release(&why);
	free(logs);
}
