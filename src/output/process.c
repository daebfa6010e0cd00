#include "output/process.h"

#include "core/atomic.h"
#include "output/message.h"

static int ignore(struct prf_member *member, enum prf_action action, const char *text)
{
    (void)member;
    (void)action;
    (void)text;
    return 0;
}

/* One initialised object, so that it lies on a page which the loader has already touched. */
static struct {
    /* This copy holds on to the process only while it has members there. */
    struct prf_process *process;
    uint32_t members, threads_inside;
    /* The main program outlasts every module, so it can hold the process without a mapping. A
     * member that never departs keeps any copy of the runtime from releasing that. */
    struct prf_process resident;
    struct prf_member keeper;
} own = {.resident.members = &own.keeper, .keeper.act = ignore};

static void release(struct prf_process *process)
{
    prf_release(&(struct prf_span){(uint8_t *)process, PRF_OWN_MAPPING});
}

static struct prf_process *find_process(void)
{
    struct prf_process *known = PRF_LOAD(&own.process);
    if (known)
        return known;
    struct prf_process *found = prf_os_find_anchored();
    if (!found && prf_os_runs_in_main_program())
        found = &own.resident;
    struct prf_process *const process = found ? found : (void *)prf_allocate(PRF_OWN_MAPPING).data;
    if (PRF_SWAP_IF(&own.process, &known, process))
        return process;
    if (!found)
        release(process);
    return known;
}

bool prf_enter(struct prf_guard *guard)
{
    prf_os_pause(&guard->pause);
    PRF_ADD(&own.threads_inside, 1);
    guard->process = find_process();
    if (guard->process && !prf_os_mutex_lock(&guard->process->mutex))
        return true;
    if (!guard->process)
        prf_say(PRF_ERROR, "Failed to write file : %s", prf_os_error_text(ENOMEM));
    PRF_ADD(&own.threads_inside, UINT32_MAX);
    prf_os_resume(&guard->pause);
    return false;
}

void prf_leave(const struct prf_guard *guard)
{
    const bool deserted = !guard->process->members;
    PRF_STORE(&own.process, own.members ? guard->process : NULL);
    prf_os_mutex_unlock(&guard->process->mutex);
    if (PRF_ADD(&own.threads_inside, UINT32_MAX) == 0 && deserted)
        release(guard->process);
    prf_os_resume(&guard->pause);
}

void prf_join(const struct prf_guard *guard, struct prf_member *member)
{
    member->next = guard->process->members;
    PRF_STORE(&guard->process->members, member);
    *member->anchor = guard->process;
    own.members++;
}

void prf_depart(const struct prf_guard *guard, struct prf_member *member)
{
    prf_signal_handler *successor = guard->process->displaced_handler;
    bool anchor_in_use = false;
    for (struct prf_member **link = &guard->process->members; *link;) {
        if (*link == member) {
            *link = member->next;
            continue;
        }
        anchor_in_use |= (*link)->anchor == member->anchor;
        if ((*link)->signal == member->signal)
            successor = (*link)->on_signal;
        link = &(*link)->next;
    }
    if (!anchor_in_use)
        *member->anchor = NULL;
    /* The handler's code may be about to be unloaded. */
    if (member->signal && prf_os_handler(member->signal) == member->on_signal)
        prf_os_set_handler(member->signal, successor);
    own.members--;
}

int prf_broadcast(const struct prf_guard *guard, enum prf_action action, const char *text)
{
    int result = 0;
    for (struct prf_member *member = guard->process->members; member; member = member->next)
        if (member->act(member, action, text))
            result = -1;
    return result;
}

int prf_enter_and_broadcast(enum prf_action action)
{
    struct prf_guard guard;
    if (!prf_enter(&guard))
        return -1;
    const int result = prf_broadcast(&guard, action, NULL);
    prf_leave(&guard);
    return result;
}

static void on_signal(int signal)
{
    (void)signal;
    if (own.members)
        prf_enter_and_broadcast(PRF_WRITE);
}

void prf_write_on_signal(const struct prf_guard *guard, struct prf_member *member, int signal)
{
    bool taken = false;
    for (const struct prf_member *other = guard->process->members; other; other = other->next)
        taken |= other->signal == signal;
    member->signal = signal;
    member->on_signal = on_signal;
    if (!taken)
        guard->process->displaced_handler = prf_os_set_handler(signal, on_signal);
}

static void on_fork(void)
{
    if (own.members)
        prf_enter_and_broadcast(PRF_FORKED);
}

void prf_watch_forks(void)
{
    static bool watching;
    if (!watching)
        prf_os_call_in_forked_child(on_fork);
    watching = true;
}
