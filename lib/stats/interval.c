#include "stats/interval.h"

#include <math.h>

#define Z_95 1.959964

struct interval wilson_interval(int64_t failed, int64_t trials)
{
	double f = (double)failed, n = (double)trials, z2 = Z_95 * Z_95;

	if (!trials)
		return (struct interval){ 0, 1 };

	double centre = (f + z2 / 2) / (n + z2);
	double half = Z_95 * sqrt(f * (n - f) / n + z2 / 4) / (n + z2);

	return (struct interval){ failed ? centre - half : 0, failed < trials ? centre + half : 1 };
}

double clean_bound(int64_t trials)
{
	return trials ? 1 - pow(0.05, 1 / (double)trials) : 1;
}
