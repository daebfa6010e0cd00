#include "core/buffer.h"

#include "core/host.h"
#include "core/merge.h"
#include "core/writer.h"

__attribute__((weak)) void prf_hosted_report(struct prf_binary *binary,
                                             enum libprofile_status status)
{
    (void)binary;
    (void)status;
}

static bool same_bounds(struct prf_bounds bounds, struct prf_span span)
{
    return bounds.begin == span.data && prf_span_of(bounds).size == span.size;
}

static struct prf_module module_of(struct prf_binary *binary,
                                   const struct prf_chosen_sections *chosen)
{
    struct prf_module module = prf_recognise(binary)->module;
    if (!chosen)
        return module;
    module.names = prf_span_of(chosen->names);
    if (!same_bounds(chosen->records, prf_span_of(binary->records)) ||
        chosen->counters.begin != binary->counters.begin ||
        chosen->counters.end != prf_area_end(binary, PRF_COUNTER_AREA)) {
        const struct prf_sections sections = {.records = prf_span_of(chosen->records),
                                              .counters = prf_span_of(chosen->counters),
                                              .bitmap = prf_span_of(chosen->bitmap)};
        prf_module_set_sections(&module, &sections, module.records.format);
    }
    return module;
}

/* Each thread has its own promise: a larger size given to another must not overrun its buffer. */
static struct prf_promise *promise_to(struct prf_state *state, uintptr_t thread)
{
    for (size_t i = 0; i < PRF_LENGTH(state->promises); i++)
        if (state->promises[i].format && state->promises[i].thread == thread)
            return &state->promises[i];
    return NULL;
}

uint64_t prf_buffer_promise_size(struct prf_binary *binary,
                                 const struct prf_chosen_sections *chosen)
{
    struct prf_state *const state = prf_recognise(binary);
    const struct prf_module module = module_of(binary, chosen);
    struct prf_draft draft = prf_draft(&module, prf_output_format(state));
    prf_plan(&draft);

    const uintptr_t thread = prf_thread_id();
    struct prf_promise *promise = promise_to(state, thread);
    if (!promise) {
        promise = &state->promises[PRF_ADD(&state->promises_made, 1) % PRF_LENGTH(state->promises)];
        /* Threads that have lost their place share the smallest of their promises. */
        if (promise->format && promise->moment < state->fallback_promise.moment)
            state->fallback_promise = *promise;
    }
    *promise = (struct prf_promise){thread, draft.format, draft.moment};
    if (PRF_LOAD(&state->promises_made) <= PRF_LENGTH(state->promises))
        state->fallback_promise = *promise;
    return draft.size;
}

static enum libprofile_status usable(struct prf_binary *binary)
{
    const enum libprofile_status status = prf_recognise(binary)->status;
    if (status)
        prf_hosted_report(binary, status);
    return status;
}

static void write_to_memory(const struct prf_draft *draft, void *buffer)
{
    struct prf_memory_sink memory = prf_memory_sink(buffer);
    prf_write(draft, &memory.sink);
}

enum libprofile_status prf_buffer_write_promised(struct prf_binary *binary,
                                                 const struct prf_chosen_sections *chosen,
                                                 void *buffer)
{
    struct prf_state *const state = prf_recognise(binary);
    if (usable(binary))
        return state->status;
    const struct prf_module module = module_of(binary, chosen);
    const struct prf_promise *promise = promise_to(state, prf_thread_id());
    if (!promise)
        promise = &state->fallback_promise;
    struct prf_draft draft = prf_draft(&module, prf_output_format(state));
    if (promise->format) {
        draft.format = promise->format;
        draft.moment = promise->moment;
    }
    prf_plan(&draft);
    write_to_memory(&draft, buffer);
    return LIBPROFILE_OK;
}

enum libprofile_status prf_buffer_write(struct prf_binary *binary, void *buffer, size_t capacity,
                                        size_t *size)
{
    const struct prf_state *const state = prf_recognise(binary);
    struct prf_draft draft = prf_draft(&state->module, prf_output_format(state));
    prf_plan(&draft);
    if (size)
        *size = draft.size;
    if (state->status)
        return state->status;
    if (draft.size > capacity)
        return LIBPROFILE_NO_ROOM;
    write_to_memory(&draft, buffer);
    return LIBPROFILE_OK;
}

struct callback_sink {
    struct prf_sink sink;
    libprofile_sink *callback;
    void *context;
};

static bool put_to_callback(struct prf_sink *sink, const void *data, size_t size)
{
    static const uint8_t zeros[64];
    const struct callback_sink *const to = (struct callback_sink *)sink;
    if (data)
        return to->callback(to->context, data, size) == 0;
    for (size_t done = 0; done < size; done += sizeof zeros)
        if (to->callback(to->context, zeros, prf_min(size - done, sizeof zeros)))
            return false;
    return true;
}

enum libprofile_status prf_buffer_stream(struct prf_binary *binary, uint32_t version,
                                         libprofile_sink *sink, void *context)
{
    const struct prf_state *const state = prf_recognise(binary);
    const struct prf_format *const format =
        version ? prf_format_of(version) : prf_output_format(state);
    if (state->status)
        return state->status;
    if (!format)
        return LIBPROFILE_UNKNOWN_VERSION;
    if (!prf_module_converts_to(&state->module, format))
        return LIBPROFILE_CANNOT_CONVERT;
    struct prf_draft draft = prf_draft(&state->module, format);
    struct callback_sink callback = {{put_to_callback}, sink, context};
    prf_plan(&draft);
    return prf_write(&draft, &callback.sink) ? LIBPROFILE_OK : LIBPROFILE_SINK_FAILED;
}

static enum libprofile_status check(struct prf_binary *binary, struct prf_profile *profile,
                                    const void *buffer, uint64_t size)
{
    const struct prf_state *const state = prf_recognise(binary);
    if (state->status)
        return state->status;
    /* The span type is shared with code that writes. Nothing writes through this one. */
    struct prf_span bytes = {(uint8_t *)(uintptr_t)buffer, (size_t)size};
    if (!buffer || bytes.size != size)
        bytes.size = 0;
    const enum libprofile_status status = prf_profile_check_buffer(profile, bytes, &state->module);
    return !status && prf_is_temporal(&state->module) ? LIBPROFILE_TEMPORAL : status;
}

enum libprofile_status prf_buffer_check(struct prf_binary *binary, const void *buffer,
                                        uint64_t size)
{
    struct prf_profile profile;
    return check(binary, &profile, buffer, size);
}

enum libprofile_status prf_buffer_merge(struct prf_binary *binary, const void *buffer,
                                        uint64_t size)
{
    struct prf_profile profile;
    const enum libprofile_status status = check(binary, &profile, buffer, size);
    if (status == LIBPROFILE_OK)
        prf_merge_into_module(&prf_recognise(binary)->module, &profile);
    else if (status == LIBPROFILE_TEMPORAL)
        prf_hosted_report(binary, status);
    return status;
}
