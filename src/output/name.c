#include "output/name.h"

#include "output/message.h"

#include <string.h>

static const char default_pattern[] = "default.profraw";

static struct prf_pattern_traits expand(const struct prf_name *name,
                                        const struct prf_module *module,
                                        const struct prf_format *format, bool live,
                                        struct prf_text *text)
{
    const struct prf_pattern_inputs inputs = {.process = prf_os_process_id(),
                                              .signature = prf_module_signature(module, format),
                                              .first_of_pool = live,
                                              .temporary_directory = name->temporary_directory,
                                              .build_id = module->build_id};
    return prf_pattern_expand(name->pattern, &inputs, text);
}

static void complain(enum prf_pattern_fault fault, const char *pattern)
{
    if (fault == PRF_PATTERN_NO_TMPDIR)
        prf_say(PRF_WARNING,
                "Unable to get the TMPDIR environment variable, referenced in %s. Using %s.",
                pattern, default_pattern);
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

/* Points the name's strings at copies of its own. */
static bool keep_strings(struct prf_name *name)
{
    const char **const strings[] = {&name->pattern, &name->temporary_directory, &name->directory};
    size_t size = 0;
    for (size_t i = 0; i < PRF_LENGTH(strings); i++)
        size += strlen(*strings[i]) + 1;
    name->strings = prf_allocate(size);
    char *space = (char *)name->strings.data;
    for (size_t i = 0; space && i < PRF_LENGTH(strings); i++, space += size) {
        size = strlen(*strings[i]) + 1;
        prf_copy(space, *strings[i], size);
        *strings[i] = space;
    }
    return space != NULL;
}

static enum prf_pattern_fault try_pattern(struct prf_name *name, const char *pattern,
                                          const struct prf_module *module, struct prf_path *scratch)
{
    const char *const temporary = prf_os_variable("TMPDIR");
    prf_release(&name->strings);
    *name = (struct prf_name){
        .pattern = pattern, .temporary_directory = temporary ? temporary : "", .directory = ""};
    struct prf_text text = prf_text_in(scratch->text, sizeof scratch->text);
    const struct prf_pattern_traits traits =
        expand(name, module, module->records.format, false, &text);
    if (traits.fault || strlen(pattern) > PRF_MAX_PATH)
        return traits.fault ? traits.fault : PRF_PATTERN_TOO_LONG;
    name->pool = traits.pool;
    name->live = traits.live;

    struct prf_file_info directory;
    if (text.size && text.data[0] != '/' && !prf_os_path_info(".", &directory) &&
        !prf_os_working_directory(scratch->text, sizeof scratch->text)) {
        name->directory = scratch->text;
        name->directory_id = directory.id;
    }
    if (keep_strings(name))
        return PRF_PATTERN_FINE;
    *name =
        (struct prf_name){.pattern = default_pattern, .temporary_directory = "", .directory = ""};
    return PRF_PATTERN_NO_MEMORY;
}

void prf_name_set(struct prf_name *name, const char *pattern, const struct prf_module *module,
                  struct prf_path *scratch)
{
    if (!pattern)
        pattern = default_pattern;
    const enum prf_pattern_fault fault = try_pattern(name, pattern, module, scratch);
    if (fault) {
        complain(fault, pattern);
        try_pattern(name, default_pattern, module, scratch);
    }
}

void prf_name_expand(const struct prf_name *name, const struct prf_module *module,
                     const struct prf_format *format, bool live, struct prf_path *path)
{
    struct prf_text text = prf_text_in(path->text, sizeof path->text);
    /* While the program stays put, a relative name works even where the full path would not. */
    struct prf_file_info here;
    if (*name->directory && (prf_os_path_info(".", &here) || here.unlinked ||
                             !prf_same_file(here.id, name->directory_id))) {
        prf_text_add(&text, name->directory);
        prf_text_add(&text, "/");
    }
    path->expansion_at = text.size;
    expand(name, module, format, live, &text);
    path->too_long = text.overflowed;
}

/* Hashes a path's components, so that "./" and repeated slashes make no difference. */
static uint64_t hash(uint64_t seed, const char *path)
{
    enum { STARTS_COMPONENT = 0x100 };
    for (unsigned mark = STARTS_COMPONENT; *path; path++) {
        if (*path == '/' || (mark && path[0] == '.' && path[1] == '/')) {
            mark = STARTS_COMPONENT;
            continue;
        }
        seed = (seed ^ (uint8_t)*path ^ mark) * UINT64_C(0x100000001B3);
        mark = 0;
    }
    return seed;
}

uint64_t prf_path_key(const struct prf_name *name, const struct prf_path *path)
{
    return hash(hash(UINT64_C(0xCBF29CE484222325), name->directory), prf_path_expansion(path));
}

void prf_path_sibling(struct prf_path *sibling, const struct prf_path *path, const char *tag,
                      uint64_t number, bool keep_extension)
{
    const char *const slash = strrchr(path->text, '/');
    const char *extension = keep_extension ? strrchr(slash ? slash : path->text, '.') : NULL;
    if (!extension)
        extension = path->text + strlen(path->text);
    struct prf_text text = prf_text_in(sibling->text, sizeof sibling->text);
    prf_text_add_part(&text, path->text, (size_t)(extension - path->text));
    prf_text_add(&text, tag);
    prf_text_add_number(&text, number);
    prf_text_add(&text, extension);
    sibling->expansion_at = path->expansion_at;
    sibling->too_long = path->too_long || text.overflowed;
}
