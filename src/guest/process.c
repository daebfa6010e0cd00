#include "guest/process.h"

#include "core/atomic.h"
#include "guest/message.h"

PRF_WARM static struct {
    /* This copy holds on to the process only while it has members there. */
    struct prf_process *process;
    uint32_t members, threads_inside, filters;
    bool watches_forks;
    struct prf_member keeper;
} own;

/* The main program outlasts every module, so it can hold the process without a mapping. A member
 * that never departs, the keeper, stops any copy of the runtime from releasing that. */
static struct prf_process resident;

struct buffers {
    _Alignas(16) uint8_t scratch[80 * 1024];
    struct prf_path path, sibling, spare;
};

/* A small profile takes only the end of the scratch and the start of the path. This puts both on
 * one page, which an alignment could do only by moving all of the module's zeroed data. */
static struct buffers *buffers(void)
{
    enum { PAGE = 4096, SHORT_PATH = 256 };
    static _Alignas(struct buffers) uint8_t space[sizeof(struct buffers) + PAGE];
    return (void *)(space +
                    -((uintptr_t)space + offsetof(struct buffers, path) + SHORT_PATH) % PAGE);
}

/* A filter that is there by now is a container's, which refuses calls rather than kill for them. */
__attribute__((constructor(101))) static void note_filters(void)
{
    if (!own.filters)
        own.filters = prf_os_filters();
}

static int ignore(struct prf_member *member, enum prf_action action, const char *text)
{
    (void)member;
    (void)action;
    (void)text;
    return 0;
}

static void release(struct prf_process *process)
{
    prf_release(&(struct prf_span){(uint8_t *)process,
                                   process->has_commons ? sizeof *process : PRF_OWN_MAPPING});
}

static struct prf_process *find_process(void)
{
    struct prf_process *known = PRF_LOAD(&own.process), *process = known;
    if (known || (process = prf_os_find_anchored()))
        return known || !PRF_SWAP_IF(&own.process, &known, process) ? known : process;
    const bool in_main = prf_os_runs_in_main_program();
    process = in_main ? &resident : (void *)prf_allocate(sizeof *process).data;
    if (!process)
        return NULL;
    process->has_commons = true;
    own.keeper.act = ignore;
    if (in_main)
        PRF_SWAP_IF(&process->members, &(struct prf_member *){NULL}, &own.keeper);
    if (PRF_SWAP_IF(&own.process, &known, process))
        return process;
    if (!in_main)
        release(process);
    return known;
}

/* False if this thread has the lock already. */
static bool lock(struct prf_process *shared, int32_t process)
{
    enum { NAP_US = 20 };
    struct prf_mutex *const mutex = &shared->mutex;
    const uintptr_t thread = (uintptr_t)&errno;
    uintptr_t *const holder = (uintptr_t *)(void *)mutex->native;
    /* A thread that keeps coming back lets a waiting one go first. */
    if (PRF_LOAD(&shared->contended))
        prf_os_sleep(NAP_US);
    for (int32_t seen; (seen = PRF_LOAD(&mutex->process)) != process;) {
        const bool vacant =
            seen != -process || (PRF_LOAD(holder) != thread && prf_os_is_sole_survivor());
        const bool taken = vacant && PRF_SWAP_IF(&mutex->process, &seen, -process);
        if (taken)
            PRF_STORE(holder, thread);
        PRF_STORE(&shared->contended, !taken);
        if (PRF_LOAD(holder) == thread)
            return taken;
        prf_os_sleep(NAP_US);
    }
    PRF_STORE(&shared->contended, false);
    return prf_os_use_mutex(mutex->native, true);
}

static void unlock(struct prf_mutex *mutex)
{
    if (PRF_LOAD(&mutex->process) > 0) {
        prf_os_use_mutex(mutex->native, false);
        return;
    }
    PRF_STORE((uintptr_t *)(void *)mutex->native, 0);
    PRF_STORE(&mutex->process, 0);
}

struct prf_span prf_scratch(void)
{
    return (struct prf_span){buffers()->scratch, sizeof buffers()->scratch};
}

static struct prf_call call_in(struct prf_process *process)
{
    struct prf_commons *const commons =
        process->has_commons ? &process->commons : &resident.commons;
    const bool first = !own.filters;
    note_filters();
    if (!commons->filters)
        commons->filters = own.filters;
    if (!prf_os_is_confined() && (first ? own.filters : prf_os_filters()) != commons->filters)
        prf_os_confine();
    return (struct prf_call){process,          commons,          prf_os_process_id(),
                             prf_scratch(),    &buffers()->path, &buffers()->sibling,
                             &buffers()->spare};
}

struct prf_call prf_call_in_progress(void)
{
    return call_in(PRF_LOAD(&own.process));
}

void *prf_carve(struct prf_span *scratch, size_t size)
{
    scratch->size -= prf_round_up(size, 16);
    prf_fill(scratch->data + scratch->size, 0, size);
    return scratch->data + scratch->size;
}

static void resume(const struct prf_entry *entry)
{
    if (entry->parent)
        prf_os_allow_death(entry->parent, !entry->ending);
    prf_os_resume(&entry->pause);
}

bool prf_enter(struct prf_entry *entry)
{
    PRF_ADD(&own.threads_inside, 1);
    struct prf_process *const process = find_process();
    if (process) {
        entry->call = call_in(process);
        entry->ending = false;
        prf_os_pause(&entry->pause);
        entry->parent = prf_os_defer_death();
        if (lock(process, (int32_t)entry->call.process_id)) {
            PRF_STORE(&own.process, process);
            return true;
        }
        resume(entry);
    } else {
        prf_say(PRF_ERROR, "Failed to write file : %s", prf_os_error_text(ENOMEM));
    }
    PRF_ADD(&own.threads_inside, UINT32_MAX);
    return false;
}

void prf_leave(const struct prf_entry *entry)
{
    struct prf_process *const process = entry->call.process;
    const bool deserted = !process->members;
    PRF_STORE(&own.process, own.members ? process : NULL);
    unlock(&process->mutex);
    if (PRF_ADD(&own.threads_inside, UINT32_MAX) == 0 && deserted)
        release(process);
    resume(entry);
}

void prf_join(const struct prf_call *call, struct prf_member *member)
{
    member->next = call->process->members;
    PRF_STORE(&call->process->members, member);
    *member->anchor = call->process;
    own.members++;
}

void prf_depart(const struct prf_call *call, struct prf_member *member)
{
    const struct prf_member *heir = NULL;
    bool anchor_in_use = false;
    for (struct prf_member **link = &call->process->members; *link;) {
        if (*link == member) {
            *link = member->next;
            /* Only this copy's members can share its anchor. The others' are slow to reach. */
            if (own.members == 1 && !member->signal)
                break;
            continue;
        }
        anchor_in_use |= (*link)->anchor == member->anchor;
        heir = (*link)->signal == member->signal ? *link : heir;
        link = &(*link)->next;
    }
    if (!anchor_in_use)
        *member->anchor = NULL;
    /* The handler's code may be about to be unloaded. */
    if (member->signal && prf_os_handler(member->signal, NULL) == member->on_signal)
        prf_os_set_handler(member->signal,
                           heir ? heir->on_signal : call->process->displaced_handler,
                           heir ? NULL : &call->commons->displaced);
    own.members--;
}

int prf_broadcast(const struct prf_call *call, enum prf_action action, const char *text)
{
    int result = 0;
    for (struct prf_member *member = call->process->members; member; member = member->next)
        if (member->act(member, action, text))
            result = -1;
    return result;
}

int prf_enter_and_broadcast(enum prf_action action)
{
    struct prf_entry entry;
    if (!prf_enter(&entry))
        return -1;
    struct prf_commons *const commons = entry.call.commons;
    const bool announced = action == PRF_FORKED && commons->forked_in == entry.call.process_id;
    if (action == PRF_FORKED && !announced) {
        commons->forked_in = entry.call.process_id;
        commons->hint_at = 0;
    }
    const int result = announced ? 0 : prf_broadcast(&entry.call, action, NULL);
    prf_leave(&entry);
    return result;
}

static void on_signal(int signal)
{
    (void)signal;
    if (own.members)
        prf_enter_and_broadcast(PRF_WRITE);
}

void prf_write_on_signal(const struct prf_call *call, struct prf_member *member, int signal)
{
    bool taken = false;
    for (const struct prf_member *other = call->process->members; other; other = other->next)
        taken |= other->signal == signal;
    member->signal = signal;
    member->on_signal = on_signal;
    if (taken)
        return;
    call->process->displaced_handler = prf_os_handler(signal, &call->commons->displaced);
    prf_os_set_handler(signal, on_signal, NULL);
}

static void on_fork(void)
{
    if (own.members)
        prf_enter_and_broadcast(PRF_FORKED);
}

void prf_watch_forks(void)
{
    if (!own.watches_forks)
        prf_os_call_in_forked_child(on_fork);
    own.watches_forks = true;
}
