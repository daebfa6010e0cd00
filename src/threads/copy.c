/* One thread's copy of the counters: private memory, or in live mode a slot of its own. */
#include "threads/threads.h"

#include <sys/mman.h>

/* Has the slots' locks, where their mappings cannot. */
static struct prf_kept_file *kept;

/* The kernel takes no negative GS base, so a copy must lie above the counters. */
static uint8_t *map_above(const uint8_t *counters, uintptr_t hint, size_t size)
{
    const long address = PRF_CALL(mmap, hint, size, PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_ANON | MAP_NORESERVE, -1, 0);
    if (prf_error_of(address))
        return NULL;
    if ((uintptr_t)address > (uintptr_t)counters)
        return (uint8_t *)address;
    PRF_CALL(munmap, address, size);
    return NULL;
}

bool prf_copy_allocate(struct prf_copy *copy, struct prf_span counters, size_t number)
{
    const size_t size = prf_round_up(counters.size, prf_os_page_size());
    const uintptr_t beyond_heap = (uintptr_t)counters.data + (UINT64_C(1) << 32);
    uint8_t *memory = map_above(counters.data, 0, 2 * size);
    if (!memory)
        memory = map_above(counters.data, beyond_heap + number * 2 * size, 2 * size);
    if (memory)
        *copy = (struct prf_copy){{memory, size}, memory + size, .slot_at = PRF_NOWHERE};
    return memory != NULL;
}

bool prf_copy_adopt(struct prf_copy *copy, struct prf_span counters)
{
    enum { SET_GS = 0x1001 };
    const uintptr_t base = (uintptr_t)copy->counts.data - (uintptr_t)counters.data;
    if (PRF_UNLESS_SANDBOXED(PRF_CALL(arch_prctl, SET_GS, base)))
        return false;
    PRF_STORE(&copy->thread, (int32_t)PRF_CALL(gettid, 0));
    return true;
}

static void move_count(volatile uint64_t *from, uint64_t *to, uint64_t earlier)
{
    const uint64_t count = *from;
    if (count <= earlier)
        return;
    /* A kill between the last two steps would lose the count, so any page fault comes first. */
    prf_add_atomically(to, 0);
    *from = earlier;
    prf_add_atomically(to, count - earlier);
}

void prf_copy_empty_into(const struct prf_copy *copy, struct prf_span counters)
{
    uint64_t *const from = (void *)copy->counts.data, *const to = (void *)counters.data;
    const uint64_t *const earlier = (void *)copy->earlier;
    for (size_t at = 0; at < counters.size; at += PRF_CHUNK_SIZE) {
        const size_t size = prf_min(counters.size - at, PRF_CHUNK_SIZE);
        if (prf_is_filled(copy->counts.data + at, size, 0))
            continue;
        for (size_t i = at / sizeof *from; i < (at + size) / sizeof *from; i++)
            move_count(&from[i], &to[i], copy->slot_at == PRF_NOWHERE ? 0 : earlier[i]);
    }
}

static struct prf_outcome claim(const struct prf_call *call, const struct prf_output *output,
                                struct prf_opened *opened, struct prf_placement *placement)
{
    static const struct prf_value_list no_values;
    struct prf_span scratch = call->scratch;
    struct prf_request *const request = prf_scratch_take(&scratch, sizeof *request);
    const bool is_pool = output->live.destination->kind != PRF_PLAIN;
    *request = (struct prf_request){.module = output->module,
                                    .format = output->live.format,
                                    .counts.value_list = &no_values,
                                    .scratch = scratch,
                                    .page_size = prf_os_page_size(),
                                    .last_written_at = PRF_NOWHERE,
                                    .slot_at = output->live.slot_at,
                                    .claim = true,
                                    .pool = is_pool,
                                    .persistent = is_pool || output->live.destination->created,
                                    .may_map = true};
    for (enum prf_array_kind kind = 0; kind < PRF_ARRAYS; kind++)
        request->counts.array[kind] = (struct prf_array){NULL, output->module->array[kind].size,
                                                         .rule = output->module->array[kind].rule};
    return prf_store(opened, request, placement);
}

static const char *occupy(struct prf_copy *copy, const struct prf_call *call,
                          const struct prf_output *output, struct prf_opened *opened)
{
    /* Classic locks would not show us which slots our other threads have. */
    if (prf_lock(opened, PRF_EXCLUSIVE) != PRF_TAKEN || opened->file.locks != PRF_OPEN_FILE_LOCKS)
        return "the live file cannot be locked for a thread";
    if (prf_examine(opened) || !prf_same_file(opened->info.id, output->live.file))
        return "the live file has been replaced";
    /* The other half is for processes, which without a slot would lose their counts to a kill. */
    struct prf_placement placement;
    if (claim(call, output, opened, &placement).verdict != PRF_STORED ||
        placement.at > PRF_MAX_SLOT_BYTES / 2)
        return "the live file has no room for another thread";

    struct prf_span pages = {copy->counts.data, output->live.pages[PRF_COUNTER_ARRAY].size};
    const bool needs_descriptor = !prf_mappings_keep_locks(opened);
    opened->mapped = true;
    if (needs_descriptor)
        prf_keep_open(call, opened, &kept);
    if ((needs_descriptor && !kept) ||
        prf_os_lock(needs_descriptor ? &kept->file : &opened->file,
                    prf_slot_lock_place(opened, placement.at), PRF_EXCLUSIVE, false) != PRF_TAKEN)
        return "the live file cannot be locked for a thread";
    /* First, so that a child which another thread forks now knows to leave the mapping. */
    PRF_STORE(&copy->slot_at, placement.at);
    if (prf_os_map(&opened->file, placement.array_at[PRF_COUNTER_ARRAY], &pages)) {
        prf_copy_detach(copy);
        return "the live file cannot be mapped";
    }
    if (!placement.appended)
        prf_array_merge_in(&(struct prf_array){copy->earlier, pages.size, .rule = PRF_ADD_WORDS},
                           pages.data);
    return NULL;
}

const char *prf_copy_attach(struct prf_copy *copy, const struct prf_call *call,
                            struct prf_output *output)
{
    struct prf_opened opened;
    if (output->live.owner != call->process_id)
        return "it shares its parent's slot";
    if (output->stream.handle || call->sandboxed ||
        prf_open(call, prf_current_path(call, output, call->path), PRF_OPEN_EXISTING, 0, &opened)
            .error)
        return "the live file cannot be opened again";
    const char *const obstacle = occupy(copy, call, output, &opened);
    prf_close(&opened, 0);
    return obstacle;
}

void prf_copy_detach(struct prf_copy *copy)
{
    if (copy->slot_at == PRF_NOWHERE)
        return;
    prf_os_map_zeros((struct prf_span){copy->counts.data, 2 * copy->counts.size});
    PRF_STORE(&copy->slot_at, PRF_NOWHERE);
}

void prf_release_copy_locks(const struct prf_call *call)
{
    prf_release_kept(call, &kept);
}
