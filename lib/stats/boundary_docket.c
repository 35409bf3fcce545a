#include "base/alloc.h"
#include "stats/boundary_state.h"

int docket_unfinished(const struct docket *d, int index)
{
	int count = 0;

	for (int i = 0; i < index; i++)
		count += d->states[i] != PROOF_PROVED;
	return count;
}

void docket_read(struct docket *d, const struct ledger *l)
{
	*d = (struct docket){ l->search->proofs, (int)MIN(l->search->proof_count, MOST_PROOFS) };
	for (int i = 0; i < d->count; i++) {
		const struct boundary_proof *proof = &d->proofs[i];
		struct score score;

		if (!ledger_is_usable(l, proof->bad) || !ledger_is_usable(l, proof->good) ||
		    proof->bad == proof->good || proof->from < 0 ||
		    proof->from > (int64_t)l->view->count)
			continue;
		score_proof(&score, l, proof, docket_unfinished(d, i));
		d->states[i] = score.is_proved ? PROOF_PROVED : PROOF_OPEN;
	}
}

int docket_find(const struct docket *d, const struct claim *claim)
{
	for (int i = 0; i < d->count; i++)
		if (d->states[i] != PROOF_VOID && d->proofs[i].bad == claim->versions[SIDE_BAD] &&
		    d->proofs[i].good == claim->versions[SIDE_GOOD])
			return i;
	return -1;
}

bool docket_find_turn(const struct docket *d, int turn[3])
{
	for (int i = 0; i < d->count; i++) {
		for (int k = 0; k < d->count; k++) {
			const struct boundary_proof *a = &d->proofs[i], *b = &d->proofs[k];

			if (d->states[i] != PROOF_PROVED || d->states[k] != PROOF_PROVED ||
			    later_side(a) != earlier_side(b) ||
			    (a->bad != b->bad && a->good != b->good))
				continue;
			turn[0] = earlier_side(a);
			turn[1] = later_side(a);
			turn[2] = later_side(b);
			return true;
		}
	}
	return false;
}

/* A proof that was left goes on where it was, so coming back to it takes no new risk. */
void agenda_prove(struct agenda *a, const struct docket *d, struct claim claim)
{
	int index = docket_find(d, &claim);
	struct boundary_proof new_proof = { claim.versions[SIDE_BAD], claim.versions[SIDE_GOOD],
		                            (int64_t)a->ledger.view->count };

	a->task = TASK_PROVE;
	a->claim = claim;
	a->lacks_proof = index < 0;
	score_proof(&a->score, &a->ledger, index < 0 ? &new_proof : &d->proofs[index],
	            docket_unfinished(d, index < 0 ? d->count : index));
}
