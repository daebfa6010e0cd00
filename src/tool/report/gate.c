/* A percentage stays in decimal digits, so that no comparison is rounded. */
#include "tool/report/gate.h"

#include "tool/render/render.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"
#define SPACE " \t\r\n"

/* MEASURES if it names none. */
static enum measure measure_named(const char *word, size_t length)
{
    static const char *const others[MEASURES] = {"line",   "function", "region",
                                                 "branch", "mc/dc",    "changed"};
    enum measure measure = 0;
    for (; measure < MEASURES; measure++)
        if ((length == strlen(measure_keys[measure]) &&
             !strncasecmp(word, measure_keys[measure], length)) ||
            (length == strlen(others[measure]) && !strncasecmp(word, others[measure], length)))
            break;
    return measure;
}

/* The least count that is this percentage of `found`, by long multiplication. */
static uint64_t least_count(const char *percent, uint64_t found)
{
    const char *const point = percent + strspn(percent, DIGITS);
    uint64_t product = 0;
    bool inexact = false;
    for (const char *digit = point + strlen(point) - 1; digit > point; digit--) {
        product += (uint64_t)(*digit - '0') * found;
        inexact |= product % 10 != 0;
        product /= 10;
    }
    product += strtoul(percent, NULL, 10) * found;
    return product / 100 + (inexact || product % 100);
}

/* A new string that is a number in JSON too; or NULL unless it is from 0 to 100. */
static char *take_percent(const char **at)
{
    const char *const start = *at;
    const size_t whole = strspn(start, DIGITS);
    const size_t fraction = start[whole] == '.' ? strspn(start + whole + 1, DIGITS) : 0;
    const unsigned long units = whole ? strtoul(start, NULL, 10) : 0;
    if ((!whole && !fraction) || units > 100)
        return NULL;
    *at += whole + (start[whole] == '.') + fraction;
    char *const percent = text("%lu%.*s", units, fraction ? (int)fraction + 1 : 0, start + whole);
    if (least_count(percent, 1) <= 1)
        return percent;
    free(percent);
    return NULL;
}

char *add_thresholds(struct gate *gate, const char *typed)
{
    const char *const first = typed + strspn(typed, SPACE), *at = first;
    do {
        const size_t length = strcspn(at, DIGITS SPACE "=:,;.-+");
        const enum measure measure = length ? measure_named(at, length) : LINES;
        if (measure == MEASURES)
            return text(
                "--fail-under knows lines, functions, regions, branches, mcdc and diff, but "
                "not \"%.*s\"",
                (int)length, at);
        /* "diff=80,5" must not be read as two thresholds. */
        const bool lacks_name = !length && at != first;
        at += length + (length ? strspn(at + length, SPACE "=:") : 0);
        char *const percent = lacks_name ? NULL : take_percent(&at);
        if (percent)
            *APPEND(gate->thresholds, gate->count) =
                (struct threshold){.measure = measure, .percent = percent};
        if (!percent || !strchr(SPACE "%,;", *at))
            return text("--fail-under takes percentages from 0 to 100, as in 80 or "
                        "lines=72.5,diff=90, and not \"%s\"",
                        typed);
        at += strspn(at, SPACE);
        if (*at != '%' && *percent == '0' && least_count(percent, 1))
            say("--fail-under takes percentages, so %s is less than one in a hundred", percent);
        at += *at == '%';
        at += strspn(at, SPACE ",;");
    } while (*at);
    return NULL;
}

void judge(struct gate *gate, const struct total *totals)
{
    for (size_t i = 0; i < gate->count; i++) {
        struct threshold *const threshold = &gate->thresholds[i];
        const struct total total = totals[threshold->measure];
        const size_t least = (size_t)least_count(threshold->percent, total.found);
        threshold->short_by = least > total.hit ? least - total.hit : 0;
        /* A flag that was lost from the build must not open the gate. */
        const bool unmeasured = !total.found && threshold->measure != CHANGED_LINES &&
                                least_count(threshold->percent, 1);
        threshold->passed = !threshold->short_by && !unmeasured;
    }
}

bool announce(const struct gate *gate, const struct total *totals)
{
    enum { HUNDREDTHS = 10000 };
    bool passed = true;
    for (size_t i = 0; i < gate->count; i++) {
        const struct threshold *const threshold = &gate->thresholds[i];
        const struct total total = totals[threshold->measure];
        const char *const key = measure_keys[threshold->measure];
        passed &= threshold->passed;
        if (threshold->passed)
            continue;
        if (!total.found) {
            say("%s: nothing was measured, which misses %s%%%s", key, threshold->percent,
                threshold->measure == CONDITIONS ? ". Compile with -fcoverage-mcdc." : "");
            continue;
        }
        const unsigned share = (unsigned)((uint64_t)total.hit * HUNDREDTHS / total.found);
        const unsigned gap = (unsigned)least_count(threshold->percent, HUNDREDTHS) - share;
        say("%s: %u.%02u%% (%zu/%zu) misses %s%% by %u.%02u points; cover %zu more", key,
            share / 100, share % 100, total.hit, total.found, threshold->percent, gap / 100,
            gap % 100, threshold->short_by);
    }
    return passed;
}

void free_gate(struct gate *gate)
{
    for (size_t i = 0; i < gate->count; i++)
        free(gate->thresholds[i].percent);
    free(gate->thresholds);
    *gate = (struct gate){0};
}
