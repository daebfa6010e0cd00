#include "output/output.h"

#include "output/destination.h"
#include "output/locking.h"
#include "output/message.h"

#include <string.h>

struct prf_workspace prf_workspace;

const struct prf_format *prf_hosted_format(const struct prf_binary *binary,
                                           prf_version_set candidates)
{
    enum { PIECE = 1024, OVERLAP = 32 };
    uint8_t space[PIECE];
    struct prf_span piece = {space, sizeof space};
    const struct prf_format *format = NULL;
    struct prf_pause pause;
    prf_os_pause(&pause);
    for (size_t at = 0; !format && piece.size == PIECE; at += PIECE - OVERLAP) {
        piece = prf_os_read_comment(binary->image, at, piece);
        format = prf_format_by_comment(piece, candidates);
    }
    prf_os_resume(&pause);
    return format;
}

void prf_hosted_report(struct prf_binary *binary, enum libprofile_status status)
{
    struct prf_pause pause;
    prf_os_pause(&pause);
    if (status == LIBPROFILE_UNKNOWN_VERSION)
        prf_say(PRF_ERROR,
                "Runtime and instrumentation version mismatch : expected %u to %u, but get %u",
                (unsigned)LIBPROFILE_OLDEST_RAW_VERSION, (unsigned)LIBPROFILE_NEWEST_RAW_VERSION,
                (unsigned)*binary->version_word);
    else if (status == LIBPROFILE_MIXED_VERSIONS)
        prf_say(PRF_ERROR,
                "Runtime and instrumentation version mismatch : %s; build it with one LLVM "
                "release, or move the other objects to a shared library",
                prf_status_text(status));
    else if (status == LIBPROFILE_TEMPORAL)
        prf_say(PRF_ERROR, "Temporal profiles do not support profile merging at runtime. "
                           "llvm-profdata can merge them.");
    prf_os_resume(&pause);
}

static bool is_switched_on(const char *variable)
{
    const char *const value = prf_os_variable(variable);
    return value && *value && strcmp(value, "0") != 0;
}

static void read_options(struct prf_output *output, struct prf_process *process)
{
    const struct prf_client *const client = output->client;
    struct prf_options *const options = &output->options;
    const bool first = !process->options_announced;
    const char *const baked = client->default_options ? client->default_options() : NULL;
    if (prf_os_is_main_program(client->binary->image))
        process->program_options = baked;
    options->verbose = is_switched_on("LLVM_PROFILE_VERBOSE");
    prf_options_parse(options, baked ? baked : process->program_options, baked != NULL);
    prf_options_parse(options, prf_os_trusted_variable("LIBPROFILE_OPTIONS"), first);
    if (options->help && first)
        prf_options_print_help();
    process->options_announced = true;
    output->may_map = !is_switched_on("LLVM_PROFILE_NO_MMAP");
    output->live.wanted = options->live;

    const char *const limit_text = prf_os_variable("LLVM_VP_MAX_NUM_VALS_PER_SITE");
    uint32_t limit;
    if (limit_text && prf_parse_number(limit_text, &limit))
        prf_set_value_limit(client->binary, limit);
    else if (limit_text && *limit_text && first)
        prf_say(PRF_WARNING, "LLVM_VP_MAX_NUM_VALS_PER_SITE: \"%s\" is not a number", limit_text);
}

static struct prf_output *create(const struct prf_client *client, const struct prf_guard *guard)
{
    struct prf_output *const output = (void *)prf_allocate(sizeof *output).data;
    if (!output) {
        prf_say(PRF_ERROR, "Failed to write file : %s", prf_os_error_text(ENOMEM));
        return NULL;
    }
    struct prf_state *const state = client->binary->state;
    output->member = (struct prf_member){.act = prf_act, .anchor = client->anchor};
    output->client = client;
    output->state = state;
    output->module = &state->module;
    output->directory_mode = PRF_DEFAULT_DIRECTORY_MODE;
    read_options(output, guard->process);
    if (!state->wanted)
        state->wanted = prf_format_of(output->options.raw_version);
    if (output->options.atomic) {
        state->values.atomic = true;
        client->binary->heads_offset = 0;
    }
    state->output = output;
    state->client = client;
    prf_glance(client->binary);
    if (output->options.verbose && prf_has_profile(output))
        prf_say(PRF_NOTE, "Recognised raw version %u from %s",
                (unsigned)output->module->records.format->version, state->evidence);

    prf_join(guard, &output->member);
    if (output->options.dump_signal)
        prf_write_on_signal(guard, &output->member, (int)output->options.dump_signal);
    return output;
}

struct prf_output *prf_enter_output(const struct prf_client *client, struct prf_guard *guard)
{
    const struct prf_state *const state = client->binary->state;
    if (!prf_enter(guard))
        return NULL;
    struct prf_output *const output = state->client ? state->output : create(client, guard);
    if (!output)
        prf_leave(guard);
    return output;
}

void prf_close_output(struct prf_output *output, const struct prf_guard *guard)
{
    prf_depart(guard, &output->member);
    output->state->output = NULL;
    prf_free_destinations(output);
    prf_release(&output->names[0].strings);
    prf_release(&output->names[1].strings);
    prf_release(&output->prefix);
    prf_release(&(struct prf_span){(uint8_t *)output, sizeof *output});
}

bool prf_is_ordinary_pool(const struct prf_output *output)
{
    return output->name && output->name->pool && !output->stream.handle && !output->live.wanted &&
           !output->options.sparse;
}

static void say_left_out(const struct prf_format *format, const char *what)
{
    prf_say(PRF_WARNING, "Raw version %u cannot hold %s; leaving that out",
            (unsigned)format->version, what);
}

const struct prf_format *prf_file_format(struct prf_output *output)
{
    const struct prf_module *const module = output->module;
    const struct prf_format *const wanted = output->state->wanted;
    const struct prf_format *const format = prf_output_format(output->state);
    if (!wanted || wanted == output->explained_format || wanted == module->records.format)
        return format;
    output->explained_format = wanted;
    if (format != wanted)
        prf_say(PRF_WARNING,
                "Raw version %u cannot hold single-byte, temporal or correlated counters; "
                "writing version %u",
                (unsigned)wanted->version, (unsigned)format->version);
    if (module->area[PRF_BITMAP_AREA].size && !prf_has_field(format, PRF_BITMAP_SIZE))
        say_left_out(format, "MC/DC bitmap data");
    if (module->vtables.size && !prf_has_field(format, PRF_VTABLE_COUNT))
        say_left_out(format, "vtable profile data");
    if (format == wanted && module->variant & ~format->variants)
        say_left_out(format, "the flag for loop entry counters");
    return format;
}
