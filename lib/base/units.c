#include "base/units.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

struct figure format_count(int64_t count)
{
	struct figure out = { "" };
	char digits[24];
	int len = snprintf(digits, sizeof(digits), "%" PRId64, count), to = 0;

	for (int i = 0; i < len; i++) {
		if (i && is_digit(digits[i - 1]) && (len - i) % 3 == 0)
			out.s[to++] = ',';
		out.s[to++] = digits[i];
	}
	return out;
}

struct figure format_size(int64_t count)
{
	struct figure out;

	if (count && count % 1000 == 0)
		snprintf(out.s, sizeof(out.s), "%" PRId64 "k", count / 1000);
	else
		snprintf(out.s, sizeof(out.s), "%" PRId64, count);
	return out;
}

struct figure format_seconds(double seconds)
{
	struct figure out;
	long minutes = lround(fmin(seconds, 1e15) / 60);

	if (seconds > 0 && seconds < 0.0995)
		snprintf(out.s, sizeof(out.s), "%.0f ms", ceil(seconds * 1000));
	else if (seconds < 9.95)
		snprintf(out.s, sizeof(out.s), "%.1f s", seconds);
	else if (seconds < 99.5)
		snprintf(out.s, sizeof(out.s), "%.0f s", seconds);
	else if (minutes < 100)
		snprintf(out.s, sizeof(out.s), "%ld min", minutes);
	else if (minutes % 60 == 0)
		snprintf(out.s, sizeof(out.s), "%ld h", minutes / 60);
	else
		snprintf(out.s, sizeof(out.s), "%ld h %ld min", minutes / 60, minutes % 60);
	return out;
}

struct figure format_percent(double rate)
{
	struct figure out;
	double edge = 100 * fmin(rate, 1 - rate);
	int decimals = edge <= 0 || edge >= (rate < 0.5 ? 9.95 : 0.95) ? 0
	               : edge >= 0.095                                 ? 1
	               : edge >= 0.0095                                ? 2
	                                                               : 4;

	/* A rate from a damaged file may be cut short, so leave room for the sign. */
	snprintf(out.s, sizeof(out.s) - 1, "%.*f", decimals, 100 * rate);
	memcpy(out.s + strlen(out.s) - (text_ends(out.s, ".0") ? 2 : 0), "%", 2);
	return out;
}
