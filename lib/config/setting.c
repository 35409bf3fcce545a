#include "config/setting.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

enum state { STATE_OFF = -1, STATE_UNKNOWN, STATE_ON };

static enum state state_of(const char *value)
{
	if (text_equal(value, "") || data_has(dialects_gather("launch.on_words"), value))
		return STATE_ON;
	return data_has(dialects_gather("launch.off_words"), value) ? STATE_OFF : STATE_UNKNOWN;
}

static enum state switch_state(const struct launch_config *launch, const char *option)
{
	char *opposite = args_opposite(launch->dialect, option);
	bool is_negative = text_starts(option, "--no-");
	const char *on = is_negative ? opposite : option, *off = is_negative ? option : opposite;
	struct args args = launch_config_all_args(launch);
	char *value = launch_config_get(launch, on);
	/* Among llama.cpp's variables the negative one wins, whatever its value. */
	int state = launch_config_has(launch, off) ? STATE_OFF : state_of(value);

	for (struct arg arg = { 0 }; args_next(&args, &arg);) {
		if (args_spells(launch->dialect, arg.word, on))
			state = state_of(value);
		else if (args_spells(launch->dialect, arg.word, off))
			state = STATE_OFF;
	}
	strlist_release(&args.words);
	free(value);
	free(opposite);
	return is_negative ? -state : state;
}

bool setting_is_on(const struct launch_config *launch, const char *option)
{
	return switch_state(launch, option) == STATE_ON;
}

bool setting_is_off(const struct launch_config *launch, const char *option)
{
	return switch_state(launch, option) == STATE_OFF;
}

static double unit_size(const struct dialect *dialect, const char *unit)
{
	return *unit ? json_number(dialect_get(dialect, "launch.sizes.units"), unit, NAN) : 1;
}

double setting_number(const struct dialect *dialect, const char *text)
{
	char *unit = NULL;
	double value = text ? strtod(text, &unit) : NAN;

	if (!text || unit == text || !isfinite(value) || strpbrk(unit, "$`"))
		return NAN;
	return dialect_has(dialect, "launch.sizes.drops_units") ? value
	                                                        : value * unit_size(dialect, unit);
}

bool setting_is_misread(const struct dialect *dialect, const char *text)
{
	const char *unit = text + strspn(text, "0123456789.");

	return unit > text && (is_alpha(*unit) || *unit == ',') && !strpbrk(unit, "$`") &&
	       isnan(unit_size(dialect, unit));
}

/* A quantised type is named after its width, or those of its keys and values: q5_1, k8v4. */
static int quantised_bits(const char *type)
{
	char *end;
	long bits = strtol(type + strcspn(type, "0123456789"), &end, 10);

	if (*end == 'v' && is_digit(end[1]))
		bits = MIN(bits, end[1] - '0');
	return bits > 0 && bits < 8 ? (int)bits : 8;
}

int type_bits(const char *type)
{
	/* Before a variable, only a width that is spelled out tells anything. */
	if (!type || !*type || strcspn(type, "$`") < strcspn(type, "48"))
		return 16;
	json_foreach(precise, dialect_get(dialect_generic(), "launch.precise_types"))
		if (text_equal_nocase(type, precise->string))
			return (int)precise->valuedouble;
	return quantised_bits(type);
}
