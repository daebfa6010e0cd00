#include "output/pattern.h"

enum { MAX_POOL_DIGITS = 9 };

static void add_hex(struct prf_text *name, struct prf_span bytes)
{
    static const char digits[] = "0123456789abcdef";
    for (size_t i = 0; i < bytes.size; i++) {
        prf_text_add_part(name, &digits[bytes.data[i] >> 4], 1);
        prf_text_add_part(name, &digits[bytes.data[i] & 15], 1);
    }
}

static void add_pool(struct prf_text *name, const struct prf_pattern_inputs *inputs,
                     const char *digits)
{
    uint32_t size = 0;
    for (; *digits != 'm'; digits++)
        size = size * 10 + (uint32_t)(*digits - '0');
    prf_text_add_number(name, inputs->signature);
    prf_text_add(name, "_");
    prf_text_add_number(name, size && !inputs->first_of_pool ? inputs->process % size : 0);
}

/* Expands what follows a percent sign. Returns how many of those characters it used. */
static size_t expand_one(const char *specifier, const struct prf_pattern_inputs *inputs,
                         struct prf_text *name, struct prf_pattern_traits *traits)
{
    switch (*specifier) {
    case 'p':
        traits->by_process = true;
        prf_text_add_number(name, inputs->process);
        return 1;
    case 'h':
        traits->has_host = true;
        prf_text_add(name, inputs->host);
        return 1;
    case 't':
        if (!*inputs->temporary_directory)
            traits->fault = PRF_PATTERN_NO_TMPDIR;
        prf_text_add(name, inputs->temporary_directory);
        prf_text_add(name, "/");
        return 1;
    case 'b':
        if (!inputs->build_id.size)
            traits->fault = PRF_PATTERN_NO_BUILD_ID;
        add_hex(name, inputs->build_id);
        return 1;
    case 'c':
        if (traits->live)
            traits->fault = PRF_PATTERN_TWO_LIVES;
        traits->live = true;
        return 1;
    case '%':
        prf_text_add(name, "%%");
        return 1;
    default:
        traits->has_capital_c |= *specifier == 'C';
        break;
    }
    size_t digits = 0;
    while (digits < MAX_POOL_DIGITS && specifier[digits] >= '0' && specifier[digits] <= '9')
        digits++;
    if (specifier[digits] != 'm') {
        prf_text_add(name, "%");
        return 0;
    }
    if (traits->pool)
        traits->fault = PRF_PATTERN_TWO_POOLS;
    traits->pool = true;
    traits->by_process |= digits != 0;
    add_pool(name, inputs, specifier);
    return digits + 1;
}

struct prf_pattern_traits prf_pattern_expand(const char *pattern,
                                             const struct prf_pattern_inputs *inputs,
                                             struct prf_text *name)
{
    struct prf_pattern_traits traits = {0};
    while (*pattern && !name->overflowed) {
        const char *const plain = pattern;
        while (*pattern && *pattern != '%')
            pattern++;
        prf_text_add_part(name, plain, (size_t)(pattern - plain));
        if (*pattern && !name->overflowed)
            pattern += 1 + expand_one(pattern + 1, inputs, name, &traits);
    }
    if (name->overflowed)
        traits.fault = PRF_PATTERN_TOO_LONG;
    return traits;
}
