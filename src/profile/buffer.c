/* The buffer API: writes a module's profile to memory or a callback, and merges one from memory. */
#include "profile/profile.h"

__attribute__((weak)) void prf_report_status(struct prf_binary *binary,
                                             enum libprofile_status status)
{
    (void)binary;
    (void)status;
}

static bool same_bounds(struct prf_bounds a, struct prf_bounds b)
{
    return a.begin == b.begin && a.end == b.end;
}

bool prf_module_choose(struct prf_module *module, const struct prf_chosen_sections *chosen,
                       uint64_t version_word)
{
    const struct prf_format *const format = prf_format_of((uint32_t)version_word);
    const struct prf_sections sections = {.records = prf_span_of(chosen->records),
                                          .counters = prf_span_of(chosen->counters),
                                          .bitmap = prf_span_of(chosen->bitmap)};
    if (!format)
        return false;
    *module = (struct prf_module){.variant = version_word & LIBPROFILE_VARIANT_MASK,
                                  .names = prf_span_of(chosen->names),
                                  .uniform_counters = prf_span_of(chosen->uniform_counters),
                                  .build_id = module->build_id,
                                  .values = module->values};
    prf_module_set_sections(module, &sections, format);
    for (size_t i = 0; i < module->records.count && !module->traits.has_sites; i++) {
        const struct prf_record record = prf_record_at(&module->records, i);
        module->traits.has_sites = prf_record_sites(&record) != 0;
    }
    return true;
}

static struct prf_module module_of(struct prf_binary *binary,
                                   const struct prf_chosen_sections *chosen)
{
    struct prf_module module = prf_recognise(binary)->module;
    if (!chosen)
        return module;
    module.names = prf_span_of(chosen->names);
    if (!same_bounds(chosen->records, binary->records) ||
        !same_bounds(chosen->counters, prf_array_bounds(binary, PRF_COUNTER_ARRAY)))
        prf_module_choose(&module, chosen, module.variant | module.records.format->version);
    return module;
}

/* How many values a buffer of fixed size holds. The first call decides. */
static uint32_t room_for_values(struct prf_state *state)
{
    /* Firmware cannot allocate nodes, so it never has more values than its static memory holds. */
    const size_t least =
        __STDC_HOSTED__
            ? prf_stock_nodes(&state->module)
            : (state->values.spare[0].size + state->values.spare[1].size) / sizeof(struct prf_node);
    const uint32_t wanted = (uint32_t)prf_max(prf_values_now(&state->values), least);
    uint32_t room = 0;
    return PRF_SWAP_IF(&state->buffer_room, &room, wanted + 1) ? wanted : room - 1;
}

static size_t fixed_size(struct prf_state *state, const struct prf_module *module,
                         const struct prf_format *format)
{
    struct prf_write_plan plan = prf_write_plan(module, format);
    plan.sequence = 0;
    prf_lay_out(&plan);
    /* Live mode may yet make the gaps part of the profile. */
    for (size_t kind = 0; kind < PRF_ARRAYS; kind++)
        plan.size += prf_round_up(module->array[kind].gap.size, 8);
    return plan.size +
           (module->traits.has_sites ? room_for_values(state) * (size_t)PRF_PAIR_SIZE : 0);
}

uint64_t prf_buffer_freeze_size(struct prf_binary *binary, const struct prf_chosen_sections *chosen)
{
    PRF_USE(binary);
    struct prf_state *const state = prf_recognise(binary);
    const struct prf_module module = module_of(binary, chosen);
    const struct prf_format *const format = prf_output_format(state);
    PRF_STORE(&state->buffer_format, format);
    return fixed_size(state, &module, format);
}

enum libprofile_status prf_buffer_write_fixed(struct prf_binary *binary,
                                              const struct prf_chosen_sections *chosen,
                                              void *buffer)
{
    PRF_USE(binary);
    struct prf_state *const state = prf_recognise(binary);
    if (state->status) {
        prf_report_status(binary, state->status);
        return state->status;
    }
    const struct prf_module module = module_of(binary, chosen);
    const struct prf_format *const fixed = PRF_LOAD(&state->buffer_format);
    struct prf_write_plan plan = prf_write_plan(&module, fixed ? fixed : prf_output_format(state));
    struct prf_value_list commonest = {0};
    const uint32_t room = room_for_values(state);
    if (plan.sequence > room) {
        /* Keep the commonest values or, with no memory to list them, those that came first. */
        plan.sequence = room;
        plan.value_list = prf_value_list_take(&commonest, &module, plan.format) ? &commonest : NULL;
        prf_value_list_trim(&commonest, room);
    }
    prf_lay_out(&plan);
    prf_tell_threads(state, PRF_COUNTS_NEEDED, NULL);
    prf_write_to_memory(&plan, buffer);
    prf_value_list_free(&commonest);
    const size_t size = fixed ? fixed_size(state, &module, fixed) : plan.size;
    prf_fill((uint8_t *)buffer + plan.size, 0, size - plan.size);
    prf_unpoison(buffer, size);
    return LIBPROFILE_OK;
}

enum libprofile_status prf_buffer_write(struct prf_binary *binary, void *buffer, size_t capacity,
                                        size_t *size)
{
    PRF_USE(binary);
    const struct prf_state *const state = prf_recognise(binary);
    struct prf_write_plan plan = prf_write_plan(&state->module, prf_output_format(state));
    prf_lay_out(&plan);
    if (size) {
        *size = plan.size;
        prf_unpoison(size, sizeof *size);
    }
    if (state->status)
        return state->status;
    if (plan.size > capacity)
        return LIBPROFILE_NO_ROOM;
    prf_tell_threads(state, PRF_COUNTS_NEEDED, NULL);
    prf_write_to_memory(&plan, buffer);
    prf_unpoison(buffer, plan.size);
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
    if (data) {
        prf_unpoison(data, size);
        return to->callback(to->context, data, size) == 0;
    }
    for (size_t done = 0; done < size; done += sizeof zeros)
        if (to->callback(to->context, zeros, prf_min(size - done, sizeof zeros)))
            return false;
    return true;
}

enum libprofile_status prf_buffer_stream(struct prf_binary *binary, uint32_t version,
                                         libprofile_sink *sink, void *context)
{
    PRF_USE(binary);
    const struct prf_state *const state = prf_recognise(binary);
    const struct prf_format *const format =
        version ? prf_format_of(version) : prf_output_format(state);
    if (state->status)
        return state->status;
    if (!format)
        return LIBPROFILE_UNKNOWN_VERSION;
    if (!prf_module_converts_to(&state->module, format))
        return LIBPROFILE_CANNOT_CONVERT;
    struct prf_write_plan plan = prf_write_plan(&state->module, format);
    struct callback_sink callback = {{put_to_callback}, sink, context};
    prf_lay_out(&plan);
    prf_tell_threads(state, PRF_COUNTS_NEEDED, NULL);
    return prf_write(&plan, &callback.sink) ? LIBPROFILE_OK : LIBPROFILE_SINK_FAILED;
}

static enum libprofile_status read_buffer(struct prf_binary *binary, const void *buffer,
                                          uint64_t size, bool merge)
{
    PRF_USE(binary);
    const struct prf_state *const state = prf_recognise(binary);
    if (state->status)
        return state->status;
    /* The cast drops const, but nothing writes through this span. */
    struct prf_span bytes = {(uint8_t *)(uintptr_t)buffer, (size_t)size};
    if (!buffer || bytes.size != size)
        bytes.size = 0;
    struct prf_module module = state->module;
    struct prf_profile profile;
    enum libprofile_status status = prf_profile_check_buffer(&profile, bytes, &module);
    if (status == LIBPROFILE_OTHER_MODULE && prf_module_switch_layout(&module))
        status = prf_profile_check_buffer(&profile, bytes, &module);
    if (!status && prf_is_temporal(&module))
        return LIBPROFILE_TEMPORAL;
    if (!status && merge)
        prf_merge_into_module(&module, &profile);
    return status;
}

enum libprofile_status prf_buffer_check(struct prf_binary *binary, const void *buffer,
                                        uint64_t size)
{
    return read_buffer(binary, buffer, size, false);
}

enum libprofile_status prf_buffer_merge(struct prf_binary *binary, const void *buffer,
                                        uint64_t size)
{
    const enum libprofile_status status = read_buffer(binary, buffer, size, true);
    if (status == LIBPROFILE_TEMPORAL)
        prf_report_status(binary, status);
    return status;
}
