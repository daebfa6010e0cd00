/* Checks and expands file name patterns such as "%t/run-%p-%4m.profraw". */
#include "output/output.h"

enum { MAX_POOL_DIGITS = 9 };

static void add_hex(struct prf_text *name, struct prf_span bytes)
{
    static const char digits[] = "0123456789abcdef";
    for (size_t i = 0; i < bytes.size; i++) {
        prf_text_add_part(name, &digits[bytes.data[i] >> 4], 1);
        prf_text_add_part(name, &digits[bytes.data[i] & 15], 1);
    }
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
    case 'B':
        prf_text_add(name, inputs->build_id.size ? "" : "0");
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
    const size_t digits = prf_min(prf_count_among(specifier, "0123456789"), MAX_POOL_DIGITS);
    if (specifier[digits] != 'm') {
        prf_text_add(name, "%");
        return 0;
    }
    if (traits->pool)
        traits->fault = PRF_PATTERN_TWO_POOLS;
    traits->pool = true;
    traits->by_process |= digits != 0;
    uint32_t size = 0;
    for (size_t i = 0; i < digits; i++)
        size = size * 10 + (uint32_t)(specifier[i] - '0');
    prf_text_add_number(name, inputs->signature);
    prf_text_add(name, "_");
    prf_text_add_number(name, size && !inputs->first_of_pool ? inputs->process % size : 0);
    return digits + 1;
}

struct prf_pattern_traits prf_pattern_expand(const char *pattern,
                                             const struct prf_pattern_inputs *inputs,
                                             struct prf_text *name)
{
    struct prf_pattern_traits traits = {0};
    while (*pattern && !name->overflowed) {
        const size_t size = prf_count_before(pattern, "%");
        prf_text_add_part(name, pattern, size);
        pattern += size;
        if (*pattern && !name->overflowed)
            pattern += 1 + expand_one(pattern + 1, inputs, name, &traits);
    }
    if (name->overflowed)
        traits.fault = PRF_PATTERN_TOO_LONG;
    return traits;
}

static const char default_pattern[] = "default.profraw";

static void complain(enum prf_pattern_fault fault, const char *pattern)
{
    if (fault == PRF_PATTERN_NO_TMPDIR)
        prf_say(PRF_WARNING,
                "Unable to get the TMPDIR environment variable, referenced in %s. Using the "
                "default path.",
                pattern);
    else if (fault == PRF_PATTERN_NO_BUILD_ID)
        prf_say(PRF_WARNING, "Unable to get binary ID for filename pattern %s. Using %s.", pattern,
                default_pattern);
    else if (fault == PRF_PATTERN_TOO_LONG)
        prf_say(PRF_WARNING, "File name too long (the limit is %u bytes): %s. Using %s.",
                (unsigned)PRF_MAX_PATH, pattern, default_pattern);
    else if (fault == PRF_PATTERN_NO_MEMORY)
        prf_say(PRF_WARNING, "No memory for the file name %s. Using %s.", pattern, default_pattern);
    else
        prf_say(PRF_WARNING, "%%%s specifier can only be specified once in %s. Using %s.",
                fault == PRF_PATTERN_TWO_POOLS ? "m" : "c", pattern, default_pattern);
}

static struct prf_pattern_inputs inputs_of(const struct prf_call *call, const struct prf_name *name,
                                           const struct prf_module *module,
                                           const struct prf_format *format)
{
    return (struct prf_pattern_inputs){.process = call->process_id,
                                       .signature = prf_module_signature(module, format),
                                       .host = name->host,
                                       .temporary_directory = name->temporary_directory,
                                       .build_id = module->build_id};
}

static enum prf_pattern_fault try_pattern(const struct prf_call *call, struct prf_name *name,
                                          const char *pattern, const struct prf_module *module)
{
    enum { MAX_HOST_NAME = 256 };
    const char *const temporary = prf_os_variable("TMPDIR");
    prf_release(&name->strings);
    *name = (struct prf_name){.pattern = pattern,
                              .temporary_directory = temporary ? temporary : "",
                              .host = "",
                              .directory = ""};
    char *const space = call->path->text;
    struct prf_text text = prf_text_in(space, sizeof call->path->text);
    const struct prf_pattern_inputs inputs = inputs_of(call, name, module, module->records.format);
    name->traits = prf_pattern_expand(pattern, &inputs, &text);
    if (name->traits.fault || prf_length(pattern) > PRF_MAX_PATH)
        return name->traits.fault ? name->traits.fault : PRF_PATTERN_TOO_LONG;

    struct prf_file_info directory;
    const bool starts_with_host = pattern[0] == '%' && pattern[1] == 'h';
    if ((starts_with_host || (text.size && !prf_os_is_absolute(space))) &&
        !prf_os_path_info(".", true, &directory).error &&
        !prf_os_working_directory(space, sizeof call->path->text)) {
        name->directory = space;
        name->directory_id = directory.id;
        name->set_in = call->number;
    }
    if (name->traits.has_host) {
        prf_os_host_name(call->spare->text, MAX_HOST_NAME);
        name->host = call->spare->text;
    }
    const char **const strings[] = {&name->pattern, &name->temporary_directory, &name->host,
                                    &name->directory};
    if ((name->strings = prf_keep_strings(strings, PRF_LENGTH(strings))).data)
        return PRF_PATTERN_FINE;
    *name = (struct prf_name){
        .pattern = default_pattern, .temporary_directory = "", .host = "", .directory = ""};
    return PRF_PATTERN_NO_MEMORY;
}

void prf_name_set(const struct prf_call *call, struct prf_name *name, const char *pattern,
                  const struct prf_module *module)
{
    if (!pattern)
        pattern = default_pattern;
    const enum prf_pattern_fault fault = try_pattern(call, name, pattern, module);
    if (fault) {
        complain(fault, pattern);
        try_pattern(call, name, default_pattern, module);
    } else if (name->traits.has_capital_c) {
        prf_say(PRF_WARNING, "%%C in %s stays in the file name; live mode is %%c", pattern);
    }
}

/* Hashes a path's components, so that "./" and repeated slashes make no difference. */
static uint64_t hash(uint64_t seed, const char *path)
{
    enum { STARTS_COMPONENT = 0x100 };
    for (unsigned mark = STARTS_COMPONENT; *path; path++) {
        if (prf_os_is_separator(*path) ||
            (mark && path[0] == '.' && prf_os_is_separator(path[1]))) {
            mark = STARTS_COMPONENT;
            continue;
        }
        seed = (seed ^ (uint8_t)*path ^ mark) * UINT64_C(0x100000001B3);
        mark = 0;
    }
    return seed;
}

struct prf_name_keys prf_name_expand(const struct prf_call *call, const struct prf_name *name,
                                     const struct prf_module *module,
                                     const struct prf_format *format, bool live,
                                     struct prf_path *path)
{
    struct prf_text text = prf_text_in(path->text, sizeof path->text);
    if (*name->directory && name->set_in != call->number &&
        !prf_is_working_directory(name->directory_id)) {
        prf_text_add(&text, name->directory);
        prf_text_add(&text, "/");
    }
    path->shown_at = text.size;
    struct prf_pattern_inputs inputs = inputs_of(call, name, module, format);
    inputs.first_of_pool = live;
    prf_pattern_expand(name->pattern, &inputs, &text);
    path->too_long = text.overflowed;

    const uint64_t seed = hash(UINT64_C(0xCBF29CE484222325), name->directory);
    const uint64_t key = hash(seed, prf_path_shown(path));
    const uint64_t of_gaps = prf_signature_of_gaps(module);
    if (!name->traits.by_process && !of_gaps)
        return (struct prf_name_keys){key, key};
    inputs.process = 0;
    inputs.signature -= of_gaps;
    text = prf_text_in(call->spare->text, sizeof call->spare->text);
    prf_pattern_expand(name->pattern, &inputs, &text);
    return (struct prf_name_keys){key, hash(seed, text.data)};
}
