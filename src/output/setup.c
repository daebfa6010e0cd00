/* Opens a module's output, applies its options, and closes it when the module is unloaded. */
#include "output/output.h"

static bool is_switched_on(const char *variable)
{
    const char *const value = prf_os_variable(variable);
    return value && *value && !prf_same_string(value, "0");
}

static void apply_options(struct prf_process *process, struct prf_output *output)
{
    struct prf_options *const options = &output->options;
    options->sparse |= options->trim;
    if (options->live && output->live.state == PRF_OFF)
        output->live.state = PRF_WANTED;
    if (!output->state->wanted)
        output->state->wanted = prf_format_of(options->raw_version);
    if (options->atomic) {
        output->state->values.atomic = true;
        output->info->binary->heads_offset = 0;
    }
    if (options->dump_signal && !output->listed.signal)
        prf_write_on_signal(process, &output->listed, (int)options->dump_signal);
}

void prf_configure(struct prf_process *process, struct prf_output *output)
{
    const bool opening = output->phase == PRF_OPENING, first = !process->options_announced;
    const char *const text = prf_os_is_set_id() ? NULL : prf_os_variable("LIBPROFILE_OPTIONS");
    output->options.verbose |= is_switched_on("LLVM_PROFILE_VERBOSE");
    if (opening || text != output->options_text) {
        prf_options_parse(&output->options, text, first || !opening);
        apply_options(process, output);
    }
    output->options_text = text;
    if (output->options.help && first)
        prf_options_print_help();
    process->options_announced = true;
    output->may_map = !is_switched_on("LLVM_PROFILE_NO_MMAP");

    const char *const limit_text = prf_os_variable("LLVM_VP_MAX_NUM_VALS_PER_SITE");
    uint32_t limit;
    if (limit_text && prf_parse_number(limit_text, &limit))
        prf_set_value_limit(output->info->binary, limit);
    else if (limit_text && *limit_text && first)
        prf_say(PRF_WARNING, "LLVM_VP_MAX_NUM_VALS_PER_SITE: \"%s\" is not a number", limit_text);
}

bool prf_has_options(const struct prf_process *process, const struct prf_module_info *info)
{
    return info->default_options || process->program_options ||
           prf_os_variable("LIBPROFILE_OPTIONS") || prf_os_variable("LLVM_PROFILE_VERBOSE") ||
           prf_os_variable("LLVM_VP_MAX_NUM_VALS_PER_SITE");
}

void prf_open_output(struct prf_process *process, const struct prf_module_info *info,
                     prf_actor *act)
{
    struct prf_output *const output = prf_output_of(info->binary);
    if (!PRF_SWAP_IF(&output->phase, &(uint32_t){PRF_UNOPENED}, PRF_OPENING))
        return;
    output->listed = (struct prf_listed_module){.act = act, .anchor = info->anchor};
    if (!output->info)
        output->directory_mode = PRF_DEFAULT_DIRECTORY_MODE;
    output->info = info;
    output->state = info->binary->state;
    output->module = &output->state->module;

    const char *const defaults = info->default_options ? info->default_options() : NULL;
    if (prf_is_main_program(info->binary->image))
        process->program_options = defaults;
    prf_options_parse(&output->options, defaults ? defaults : process->program_options,
                      defaults != NULL);
    prf_configure(process, output);
    prf_recognise_by_sample(info->binary);
    if (output->options.verbose && prf_has_counters(output))
        prf_say(PRF_VERBOSE, "\"%s\": Recognised raw version %u from %s", prf_module_name(output),
                (unsigned)output->module->records.format->version, output->state->evidence);
    else if (output->options.verbose && !output->state->status)
        prf_say(PRF_VERBOSE, "\"%s\" has no counters", prf_module_name(output));
    PRF_STORE(&output->phase, PRF_COUNTING);
    prf_join(process, &output->listed);
}

void prf_close_output(const struct prf_call *call, struct prf_output *output)
{
    if (output->options.whole_process && prf_has_counters(output))
        prf_broadcast(call, (struct prf_order){PRF_UNLOADING, .leaving = &output->listed});
    output->phase = PRF_CLOSED;
    prf_depart(call->process, &output->listed);
    prf_live_close(call, output);
    prf_forget_inherited(&output->live);
    prf_free_destinations(call, output);
    prf_release(&output->functions);
    prf_callees_free(&output->callees);
    prf_interval_free(&output->interval);
    prf_names_free(&output->name_index);
    prf_release(&output->trimmed.memory);
    output->trimmed.size = 0;
    /* A name that the program set is needed for a write after the destructors. */
    if (!output->named_by_program)
        output->name = NULL;
    for (struct prf_name *name = output->names; name < output->names + 2; name++)
        if (name != output->name)
            prf_release(&name->strings);
    prf_release(&output->prefix);
    prf_unload_closed(output->info->binary);
}
