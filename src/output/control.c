/* The calls that steer a module's output, from start-up to exit. */
#include "output/destination.h"
#include "output/live.h"
#include "output/message.h"
#include "output/run.h"
#include "output/save.h"
#include "output/window.h"

/* Makes the current destination ready: cleared if it is a new run's, and live if that is wanted. */
static void settle(struct prf_output *output)
{
    /* A pool needs nothing before its first write. */
    if (prf_is_ordinary_pool(output) && !output->live.attached)
        return;
    prf_recognise(output->client->binary);
    if (!prf_has_profile(output))
        return;
    const struct prf_destination *const destination = prf_current_destination(output, true);
    if (!output->live.wanted || destination != output->live.destination)
        prf_live_detach(output);
    if (output->live.wanted && !output->live.attached)
        prf_live_attach(output);
}

static void reset(struct prf_output *output)
{
    if (output->live.attached) {
        prf_live_reset(output);
        prf_values_clear(output->module->values);
    } else {
        prf_gather_unbiased(output);
        prf_reset_state(output->state);
    }
    prf_forget_baselines(output);
    output->dumped = false;
}

int prf_act(struct prf_member *member, enum prf_action action, const char *text)
{
    struct prf_output *const output = (struct prf_output *)member;
    if ((action == PRF_WRITE || action == PRF_DUMP) && output->dumped) {
        prf_say(PRF_WARNING, "Profile data not written to file: already written.");
    } else if (action == PRF_WRITE || action == PRF_DUMP) {
        return prf_save(output, action == PRF_DUMP ? PRF_LAST_SNAPSHOT : PRF_SNAPSHOT);
    } else if (action == PRF_RESET) {
        reset(output);
    } else if (action == PRF_RENAME) {
        output->named_by_program = true;
        prf_rename(output, text);
        settle(output);
    } else if (action == PRF_FORKED) {
        prf_live_forked(output);
    }
    return 0;
}

int prf_command(const struct prf_client *client, enum prf_action action, const char *text,
                bool everywhere)
{
    struct prf_guard guard;
    struct prf_output *const output = prf_enter_output(client, &guard);
    if (!output)
        return -1;
    const int result = everywhere || output->options.whole_process
                           ? prf_broadcast(&guard, action, text)
                           : prf_act(&output->member, action, text);
    prf_leave(&guard);
    return result;
}

void prf_hosted_reset(struct prf_binary *binary)
{
    struct prf_state *const state = prf_recognise(binary);
    if (state->client)
        prf_command(state->client, PRF_RESET, NULL, false);
    else
        prf_reset_state(state);
}

void prf_start(const struct prf_client *client)
{
    PRF_WITH_OUTPUT (client) {
        if (!output->named_by_program)
            prf_name_from_outside(output);
        settle(output);
    }
}

void prf_expect_exit(const struct prf_client *client)
{
    struct prf_state *const state = client->binary->state;
    struct prf_guard guard;
    state->writes_at_exit = true;
    /* prf_finish acts only for a module that has an output. */
    if (!state->client && prf_enter_output(client, &guard))
        prf_leave(&guard);
}

void prf_exit(const struct prf_client *client)
{
    PRF_WITH_OUTPUT (client)
        if (!output->dumped && !output->saved_at_exit)
            prf_save(output, PRF_BEFORE_DESTRUCTORS);
}

static void finish(int status, void *argument)
{
    (void)status;
    const struct prf_client *const client = argument;
    PRF_WITH_OUTPUT (client) {
        if (output->state->writes_at_exit && !output->dumped)
            prf_save(output, PRF_AFTER_DESTRUCTORS);
        /* That write kept no baseline, so another would count everything again. */
        output->dumped = true;
        if (!prf_os_is_main_program(client->binary->image)) {
            prf_live_close(output);
            prf_close_output(output, &guard);
        }
    }
}

void prf_finish(const struct prf_client *client)
{
    void *const argument = (void *)(uintptr_t)client;
    if (!((const struct prf_state *)client->binary->state)->client)
        return;
    /* The libraries' destructors come after the program's, and may call back into it. */
    if (!prf_os_is_main_program(client->binary->image) || !prf_os_call_last(finish, argument))
        finish(0, argument);
}

void prf_set_dumped(const struct prf_client *client)
{
    PRF_WITH_OUTPUT (client)
        output->dumped = true;
}

static int set_stream(struct prf_output *output, void *handle, bool merge)
{
    struct prf_stream stream = {.handle = handle};
    struct prf_file_info info = {0};
    if (handle) {
        stream.descriptor = prf_os_stream_descriptor(handle);
        prf_os_file_info(&(struct prf_file){.descriptor = stream.descriptor}, &info);
        stream.file = info.id;
        stream.merges = merge && info.regular;
    }
    if (handle && !merge && output->live.wanted) {
        prf_say(PRF_WARNING,
                "__llvm_profile_set_file_object(fd=%u) not supported in continuous sync mode when "
                "merging is disabled",
                (unsigned)stream.descriptor);
        return 1;
    }
    if (stream.merges)
        prf_os_stream_flush(handle);
    if (handle && output->name && !output->stream.handle)
        prf_run_abandon(prf_current_destination(output, false));
    output->stream = stream;
    settle(output);
    return 0;
}

int prf_set_stream(const struct prf_client *client, void *stream, bool merge)
{
    int result = 1;
    PRF_WITH_OUTPUT (client)
        result = set_stream(output, stream, merge);
    return result;
}

void prf_set_live(const struct prf_client *client, bool live)
{
    PRF_WITH_OUTPUT (client) {
        output->live.wanted = live;
        if (output->name)
            settle(output);
    }
}

bool prf_is_live(const struct prf_client *client)
{
    bool live = false;
    PRF_WITH_OUTPUT (client)
        live = output->live.attached;
    return live;
}
