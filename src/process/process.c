/* The state that all copies of the runtime in a process share: its lock and its list of modules. */
#include "process/process.h"

PRF_IN_DATA static struct {
    /* NULL unless this copy has a listed module or a call in progress: another may free it. */
    struct prf_process *process;
    uint32_t modules, threads_inside, filters;
    bool watches_forks;
    struct prf_listed_module sentinel;
} own;

/* The main program is never unloaded, so it can have the shared state in its data and save an mmap.
 * The sentinel stays in the list of modules, so that no copy of the runtime tries to unmap that. */
PRF_IN_DATA static struct prf_process resident;
_Static_assert(sizeof resident <= PRF_OWN_MAPPING, "a library maps this much for it");

struct prf_buffers {
    _Alignas(16) uint8_t scratch[80 * 1024];
    struct prf_path path, sibling, spare;
};

/* A small profile takes only the end of the scratch and the start of the path. This puts both on
 * one page, which an alignment could do only by moving all of the module's zeroed data. */
static struct prf_buffers *buffers(void)
{
    enum { PAGE = 4096, SHORT_PATH = 256 };
    static _Alignas(struct prf_buffers) uint8_t space[sizeof(struct prf_buffers) + PAGE];
    return (void *)(space +
                    -((uintptr_t)space + offsetof(struct prf_buffers, path) + SHORT_PATH) % PAGE);
}

static int ignore(const struct prf_call *call, struct prf_listed_module *listed,
                  struct prf_order order)
{
    (void)call, (void)listed, (void)order;
    return 0;
}

static void release(struct prf_process *process)
{
    prf_release(&(struct prf_span){(uint8_t *)process, PRF_OWN_MAPPING});
}

static struct prf_process *find_process(void)
{
    struct prf_process *known = PRF_LOAD(&own.process), *process = known;
    if (known || (process = prf_os_find_anchored()))
        return known || !PRF_SWAP_IF(&own.process, &known, process) ? known : process;
    const bool in_main = prf_os_runs_in_main_program();
    process = in_main ? &resident : (void *)prf_allocate(PRF_OWN_MAPPING).data;
    if (!process)
        return NULL;
    own.sentinel.act = ignore;
    if (in_main)
        PRF_SWAP_IF(&process->modules, &(struct prf_listed_module *){NULL}, &own.sentinel);
    if (PRF_SWAP_IF(&own.process, &known, process))
        return process;
    if (!in_main)
        release(process);
    return known;
}

/* Takes the lock and blocks signals, but not while it waits. False if this thread holds it. */
static bool lock(const struct prf_call *call, struct prf_signal_mask *mask)
{
    enum { DELAY_US = 20, LONGEST_DELAY_US = 2000, LONGEST_CALL_US = 12000000 };
    struct prf_process *const process = call->process;
    /* A vfork child runs in its parent's memory, and takes turns with its parent's threads. A child
     * of a bare clone looks the same but has a copy, in which nobody will ever unlock. */
    const uint32_t owner = PRF_LOAD(&process->owner);
    const bool cloned = owner && owner != call->process_id && prf_os_is_cloned();
    if (!cloned)
        PRF_STORE(&process->owner, call->process_id);
    /* A thread that keeps coming back lets a waiting one go first. */
    if (PRF_LOAD(&process->contended))
        prf_os_sleep(DELAY_US);

    const uintptr_t thread = (uintptr_t)&errno;
    bool abandoned = false;
    for (uint64_t waited = 0;;) {
        prf_os_block_signals(mask);
        const uint32_t current = PRF_LOAD(&process->owner);
        uint32_t seen = PRF_LOAD(&process->locked_in);
        const bool reentered = seen == current && PRF_LOAD(&process->holder) == thread;
        if (!reentered && (seen != current || abandoned || prf_os_other_threads_are_gone()) &&
            PRF_SWAP_IF(&process->locked_in, &seen, current)) {
            PRF_STORE(&process->holder, thread);
            PRF_STORE(&process->contended, false);
            return true;
        }
        prf_os_restore_signals(mask);
        if (reentered)
            return false;
        PRF_STORE(&process->contended, true);
        abandoned = cloned && (waited > LONGEST_CALL_US || prf_os_has_own_memory());
        const uint32_t slept = prf_os_sleep(waited < 100000 ? DELAY_US : LONGEST_DELAY_US);
        waited += slept ? slept : 1;
    }
}

/* True if the program has added a seccomp filter since the first module started. Such a filter may
 * kill for a call that stock does not make, where a container's only refuses it. */
static bool notice_sandbox(struct prf_process *process)
{
    if (prf_os_is_sandboxed())
        return true;
    const uint32_t filters = prf_os_filters(process->filters ? process->filters : own.filters);
    if (!process->filters)
        process->filters = own.filters ? own.filters : filters;
    if (filters != process->filters)
        prf_os_enter_sandbox();
    return filters != process->filters;
}

/* Notes the start-up filters for a module whose first call comes later, as when the program does
 * its own initialisation. Any other module has found the shared state by now. */
__attribute__((constructor(102))) static void note_filters(void)
{
    if (!own.process)
        own.filters = prf_os_filters(0);
}

struct prf_process *prf_find_process(void)
{
    struct prf_process *const process = find_process();
    if (process)
        notice_sandbox(process);
    return process;
}

void prf_follow_call(const struct prf_call *call)
{
    if (call->sandboxed)
        prf_os_enter_sandbox();
    prf_os_note_program_mask(call->mask);
}

bool prf_enter(struct prf_entry *entry, enum prf_purpose purpose)
{
    PRF_ADD(&own.threads_inside, 1);
    const uint32_t id = prf_os_process_id();
    struct prf_process *const process = find_process();
    if (process) {
        struct prf_buffers *const space = process->buffers ? process->buffers : buffers();
        entry->call = (struct prf_call){.process = process,
                                        .process_id = id,
                                        .sandboxed = notice_sandbox(process),
                                        .mask = &entry->mask,
                                        .scratch = {space->scratch, sizeof space->scratch},
                                        .path = &space->path,
                                        .sibling = &space->sibling,
                                        .spare = &space->spare};
        if (lock(&entry->call, &entry->mask)) {
            entry->call.number = ++process->calls;
            entry->purpose = purpose;
            entry->parent = purpose == PRF_NOT_SAVING ? 0 : prf_os_suspend_parent_death_signal();
            PRF_STORE(&own.process, process);
            prf_follow_call(&entry->call);
            return true;
        }
    } else {
        prf_say(PRF_ERROR, "Failed to write file : %s", prf_os_error_text(ENOMEM));
    }
    PRF_ADD(&own.threads_inside, UINT32_MAX);
    return false;
}

void prf_leave(const struct prf_entry *entry)
{
    struct prf_process *const process = entry->call.process;
    const bool deserted = !process->modules;
    PRF_STORE(&own.process, own.modules ? process : NULL);
    PRF_STORE(&process->holder, 0);
    PRF_STORE(&process->locked_in, 0);
    if (PRF_ADD(&own.threads_inside, UINT32_MAX) == 0 && deserted)
        release(process);
    if (entry->parent)
        prf_os_restore_parent_death_signal(entry->parent, entry->purpose != PRF_ENDING);
    prf_os_restore_signals(&entry->mask);
}

void prf_join(struct prf_process *process, struct prf_listed_module *listed)
{
    listed->previous = NULL;
    listed->next = PRF_LOAD(&process->modules);
    while (!PRF_SWAP_IF(&process->modules, &listed->next, listed)) {
    }
    if (listed->next)
        listed->next->previous = listed;
    if (prf_os_runs_in_main_program())
        process->buffers = buffers();
    *listed->anchor = process;
    PRF_ADD(&own.modules, 1);
}

void prf_depart(struct prf_process *process, struct prf_listed_module *listed)
{
    /* The swap fails if a module that is starting has joined in front. */
    struct prf_listed_module *previous = listed->previous;
    while (!PRF_SWAP_IF(previous ? &previous->next : &process->modules,
                        &(struct prf_listed_module *){listed}, listed->next))
        previous = previous ? previous->next : process->modules;
    if (listed->next)
        listed->next->previous = previous;
    *listed->anchor = NULL;

    const struct prf_listed_module *successor = listed->signal ? process->modules : NULL;
    while (successor && successor->signal != listed->signal)
        successor = successor->next;
    /* The handler's code may be about to be unloaded. */
    if (listed->signal && prf_os_handler(listed->signal, NULL) == listed->on_signal)
        prf_os_set_handler(listed->signal,
                           successor ? successor->on_signal : process->displaced_handler,
                           successor ? NULL : &process->displaced);
    PRF_ADD(&own.modules, UINT32_MAX);
}

int prf_broadcast(const struct prf_call *call, struct prf_order order)
{
    int result = 0;
    for (struct prf_listed_module *listed = call->process->modules; listed; listed = listed->next)
        if (listed->act(call, listed, order))
            result = -1;
    return result;
}

static void enter_and_broadcast(enum prf_action action)
{
    struct prf_entry entry;
    if (!prf_enter(&entry, PRF_RUNNING))
        return;
    if (action == PRF_FORKED)
        entry.call.process->search_from = 0;
    prf_broadcast(&entry.call, (struct prf_order){.action = action});
    prf_leave(&entry);
}

static void on_signal(int signal)
{
    (void)signal;
    if (own.modules)
        enter_and_broadcast(PRF_WRITE);
}

void prf_write_on_signal(struct prf_process *process, struct prf_listed_module *listed, int signal)
{
    bool taken = false;
    for (const struct prf_listed_module *other = process->modules; other; other = other->next)
        taken |= other->signal == signal;
    listed->signal = signal;
    listed->on_signal = on_signal;
    if (taken)
        return;
    process->displaced_handler = prf_os_handler(signal, &process->displaced);
    prf_os_set_handler(signal, on_signal, NULL);
}

static void before_fork(void)
{
    const uintptr_t thread = (uintptr_t)&errno;
    if (own.modules && PRF_LOAD(&own.process->forking_thread) != thread) {
        PRF_STORE(&own.process->forking_thread, thread);
        enter_and_broadcast(PRF_FORKING);
    }
}

static void after_fork(void)
{
    if (own.modules)
        PRF_STORE(&own.process->forking_thread, 0);
}

static void in_forked_child(void)
{
    after_fork();
    const uint32_t id = own.modules ? prf_os_process_id() : 0;
    if (id && own.process->forked_in != id) {
        own.process->forked_in = id;
        enter_and_broadcast(PRF_FORKED);
    }
}

void prf_watch_forks(void)
{
    if (!own.watches_forks)
        prf_os_call_around_fork(before_fork, after_fork, in_forked_child);
    own.watches_forks = true;
}
