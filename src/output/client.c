/* The entry points that take a module from start-up to exit, and the program's calls in between. */
#include "output/output.h"

void prf_write_even_if_empty(const struct prf_module_info *info)
{
    ((struct prf_state *)info->binary->state)->writes_when_empty = true;
}

void prf_expect_exit(const struct prf_module_info *info)
{
    struct prf_output *const output = prf_output_of(info->binary);
    output->saves_at_exit = true;
    if (output->phase == PRF_UNOPENED)
        prf_open_output_early(info);
}

void prf_start(const struct prf_module_info *info)
{
    PRF_WITH_OUTPUT (info, PRF_NOT_SAVING) {
        const struct prf_name *const old_name = output->name;
        prf_configure(call->process, output);
        if (!output->named_by_program)
            prf_name_from_outside(call, output);
        prf_prepare_output(call, output, old_name);
    }
}

void prf_exit(const struct prf_module_info *info)
{
    PRF_WITH_OUTPUT (info, PRF_ENDING) {
        if (!prf_is_dumped(info->binary) && output->phase == PRF_COUNTING)
            prf_save_module(call, output, PRF_BEFORE_DESTRUCTORS, false);
    }
}

static void finish(void *argument)
{
    const struct prf_module_info *const info = argument;
    const bool is_main = prf_is_main_program(info->binary->image);
    const bool is_saved = prf_is_unchanged_since_exit(prf_output_of(info->binary));
    if (is_main && is_saved)
        return;
    PRF_WITH_OUTPUT (info, is_saved ? PRF_NOT_SAVING : PRF_ENDING) {
        if (output->saves_at_exit && !is_saved && !prf_is_dumped(info->binary))
            prf_save_module(call, output, PRF_AFTER_DESTRUCTORS, false);
        if (!is_main)
            prf_close_output(call, output);
    }
}

void prf_finish(const struct prf_module_info *info)
{
    void *const argument = (void *)(uintptr_t)info;
    if (prf_output_of(info->binary)->phase == PRF_UNOPENED)
        return;
    /* The libraries' destructors come after the program's, and may call back into it. */
    if (!prf_is_main_program(info->binary->image) || !prf_os_call_last(finish, argument))
        finish(argument);
}

int prf_command(const struct prf_module_info *info, enum prf_action action, const char *text,
                bool everywhere)
{
    const struct prf_order order = {action, .name = text};
    /* Another library's destructor may call a closed module, which is opened for that one call. */
    struct prf_output *const closed = prf_output_of(info->binary);
    if (closed->phase == PRF_CLOSED && closed->live.state == PRF_ATTACHED)
        return 0;
    const bool is_late = PRF_SWAP_IF(&closed->phase, &(uint32_t){PRF_CLOSED}, PRF_UNOPENED);
    int result = -1;
    PRF_WITH_OUTPUT (info, PRF_RUNNING) {
        result = everywhere || output->options.whole_process ? prf_broadcast(call, order)
                                                             : prf_perform(call, output, order);
        if (is_late)
            prf_close_output(call, output);
    }
    return result;
}

int prf_checkpoint(const struct prf_module_info *info, const char *path)
{
    int result = -1;
    PRF_WITH_OUTPUT (info, PRF_RUNNING)
        result = prf_make_checkpoint(call, output, path);
    return result;
}

/* A fuzzer resets for each input, and as with stock that takes no system call. */
void prf_reset_with_files(struct prf_binary *binary)
{
    struct prf_state *const state = prf_recognise(binary);
    if (state->reset_needs_lock)
        prf_command(prf_output_of(binary)->info, PRF_RESET, NULL, false);
    else
        prf_reset_state(state);
}

static int set_stream(const struct prf_call *call, struct prf_output *output, void *handle,
                      bool merge)
{
    struct prf_stream stream = {.handle = handle};
    struct prf_file_info info = {0};
    if (!output->name) {
        prf_name_from_outside(call, output);
        prf_make_parents(prf_current_path(call, output, call->path)->text, output->directory_mode);
    }
    if (handle) {
        stream.descriptor = prf_os_stream_descriptor(handle);
        prf_os_file_info(&(struct prf_file){.descriptor = stream.descriptor}, &info);
        stream.file = info.id;
        stream.is_regular = info.regular;
        stream.merges = (merge || output->name->traits.pool) && info.regular;
    }
    /* Only a program that has %c can expect this refusal, as live=1 is unknown to stock. */
    if (handle && !merge && output->live.state != PRF_OFF &&
        (output->name->traits.live || !output->options.live)) {
        prf_say(PRF_WARNING,
                "__llvm_profile_set_file_object(fd=%u) not supported in continuous sync mode when "
                "merging is disabled",
                (unsigned)stream.descriptor);
        return 1;
    }
    if (!prf_live_can_leave(output))
        return 1;
    if (handle && !merge) {
        prf_live_detach(call, output, PRF_LEAVING);
        output->live.state = PRF_OFF;
    }
    if (stream.merges)
        prf_os_stream_write(handle, NULL, 0);
    output->stream = stream;
    prf_prepare_output(call, output, output->name);
    return 0;
}

int prf_set_stream(const struct prf_module_info *info, void *stream, bool merge)
{
    int result = 1;
    PRF_WITH_OUTPUT (info, PRF_RUNNING)
        result = set_stream(call, output, stream, merge);
    return result;
}

void prf_set_live(const struct prf_module_info *info, bool live)
{
    PRF_WITH_OUTPUT (info, PRF_RUNNING) {
        if (!live && output->live.state == PRF_ATTACHED && prf_live_can_leave(output)) {
            prf_live_detach(call, output, PRF_LEAVING);
            /* Counts made after a dump were in the file, and have just left it. */
            prf_mark_dumped(info->binary, false);
        }
        if (output->live.state != PRF_ATTACHED)
            output->live.state = live ? PRF_WANTED : PRF_OFF;
        if (output->name)
            prf_prepare_output(call, output, output->name);
    }
}

/* With the name "%c" alone, a program asks this before it hands over a FILE. */
bool prf_is_live(const struct prf_module_info *info)
{
    const struct prf_live *const live = &prf_output_of(info->binary)->live;
    return live->state == PRF_ATTACHED || (live->state == PRF_WANTED && !live->complained);
}
