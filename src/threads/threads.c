/* Hands out the copies, and decides when the increments go to them. */
#include "threads/threads.h"

#include "threads/proof.h"

#include <signal.h>

enum { MAX_COPIES = 1024 };

static struct {
    const struct prf_module_info *info;
    struct prf_span counters;
    const char *obstacle; /* once it is set, no more copies are handed out */
    /* All below is used under this lock, which is taken after the process's. */
    uint32_t locked;
    uint32_t process_id;
    bool started; /* the module has its name, and its slot if it is to have one */
    bool patched; /* some increment may have a GS prefix */
    bool live;    /* the copies that are in use are slots */
    size_t count;
    struct prf_copy copies[MAX_COPIES];
} all;

static _Thread_local struct prf_copy *own_copy;
static _Thread_local uint64_t mask_before_fork;

#define NO_MASK UINT64_MAX /* SIGKILL is never in one */

/* Leaves out glibc's own two signals: setuid waits for them with a lock that pthread_create
 * needs. */
static uint64_t block_signals(void)
{
    const uint64_t most = ~(UINT64_C(3) << 31 | UINT64_C(1) << (SIGSEGV - 1) |
                            UINT64_C(1) << (SIGBUS - 1) | UINT64_C(1) << (SIGSYS - 1));
    uint64_t old = NO_MASK;
    PRF_UNLESS_SANDBOXED(PRF_CALL(rt_sigprocmask, SIG_BLOCK, &most, &old, sizeof old));
    return old;
}

static void restore_signals(uint64_t mask)
{
    if (mask != NO_MASK)
        PRF_CALL(rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
}

static uint64_t lock(void)
{
    const uint64_t mask = block_signals();
    while (!PRF_SWAP_IF(&all.locked, &(uint32_t){false}, true))
        prf_os_sleep(20);
    return mask;
}

static void unlock(uint64_t mask)
{
    PRF_STORE(&all.locked, false);
    restore_signals(mask);
}

/* Then nothing here makes a system call any more, so the program is free to confine itself. */
static bool is_atomic_for_good(void)
{
    return PRF_LOAD(&all.obstacle) && !PRF_LOAD(&all.patched);
}

/* Only the kernel knows that a thread has ended: destructors run after its routine returns. */
static bool is_in_use(struct prf_copy *copy)
{
    const int32_t thread = PRF_LOAD(&copy->thread);
    if (thread > 0 && PRF_UNLESS_SANDBOXED(PRF_CALL(tgkill, all.process_id, thread, 0)) == -ESRCH)
        copy->thread = 0;
    return PRF_LOAD(&copy->thread) != 0;
}

static bool is_alone(void)
{
    for (size_t i = 0; i < all.count; i++)
        if (&all.copies[i] != own_copy && is_in_use(&all.copies[i]))
            return false;
    return true;
}

static void empty_copies(void)
{
    for (size_t i = 0; i < all.count; i++)
        prf_copy_empty_into(&all.copies[i], all.counters);
}

static void detach_copies(void)
{
    for (size_t i = 0; i < all.count; i++)
        prf_copy_detach(&all.copies[i]);
    all.live = false;
}

static void tell(void)
{
    const struct prf_output *const output = prf_output_of(all.info->binary);
    if (output->options.verbose && all.obstacle)
        prf_say(PRF_VERBOSE, "Counters are atomic in \"%s\": %s", prf_module_name(output),
                all.obstacle);
    else if (output->options.verbose)
        prf_say(PRF_VERBOSE, "Counters are per thread in \"%s\"", prf_module_name(output));
}

static bool restore_lock_prefixes(void)
{
    static bool warned;
    if (prf_set_prefixes(PRF_LOCK_PREFIX))
        return true;
    if (!warned)
        prf_say(PRF_WARNING, "Cannot make the counters atomic again; counts that threads make at "
                             "once can be wrong");
    warned = true;
    return false;
}

static void give_up(const char *reason)
{
    if (all.obstacle)
        return;
    PRF_STORE(&all.obstacle, reason);
    if (all.started)
        tell();
    if (all.patched && !restore_lock_prefixes())
        return;
    if (all.patched)
        empty_copies();
    detach_copies();
    PRF_STORE(&all.patched, false);
}

static void set_gs_prefixes(void)
{
    if (all.obstacle)
        return;
    PRF_STORE(&all.patched, true);
    if (!prf_set_prefixes(PRF_GS_PREFIX))
        give_up("the system refuses mprotect or membarrier");
}

static void attach(struct prf_copy *copy, const struct prf_call *call)
{
    const char *const obstacle =
        all.obstacle ? NULL : prf_copy_attach(copy, call, prf_output_of(all.info->binary));
    if (obstacle)
        give_up(obstacle);
}

/* Empties the copies into the counters. With a call, they then move to the live file or from it. */
static void gather(const struct prf_call *call, bool live)
{
    const bool pauses = all.patched && !is_alone() && restore_lock_prefixes();
    if (all.patched)
        empty_copies();
    if (call) {
        detach_copies();
        prf_release_copy_locks(call);
        all.live = live;
    }
    for (size_t i = 0; call && live && i < all.count; i++)
        if (is_in_use(&all.copies[i]))
            attach(&all.copies[i], call);
    if (pauses)
        set_gs_prefixes();
}

static void start(const struct prf_call *call, const struct prf_output *output)
{
    const struct prf_array *const counters = &output->module->array[PRF_COUNTER_ARRAY];
    if (counters->data != all.counters.data || prf_is_temporal(output->module))
        give_up("its counters are relocated or temporal");
    gather(call, output->live.state == PRF_ATTACHED);
    set_gs_prefixes();
    all.started = true;
    tell();
}

static void on_event(enum prf_thread_event event, const struct prf_call *call)
{
    const struct prf_output *const output = prf_output_of(all.info->binary);
    if (is_atomic_for_good() && (all.started || !call)) {
        if (call)
            prf_release_copy_locks(call);
        return;
    }
    const bool live = event == PRF_CALL_ENDS && output->live.state == PRF_ATTACHED;
    if (event == PRF_CALL_ENDS && (all.started ? live == all.live : !output->name))
        return;
    const uint64_t mask = lock();
    if (event == PRF_COUNTERS_EXPOSED)
        give_up("the program asked where its counters are");
    else if (event == PRF_CALL_ENDS && !all.started)
        start(call, output);
    else
        gather(call, live);
    unlock(mask);
}

void prf_threads_gather(void)
{
    on_event(PRF_COUNTS_NEEDED, NULL);
}

static struct prf_copy *find_free_copy(void)
{
    for (size_t i = all.count; i--;)
        if (!is_in_use(&all.copies[i]))
            return &all.copies[i];
    if (all.count == MAX_COPIES ||
        !prf_copy_allocate(&all.copies[all.count], all.counters, all.count)) {
        give_up("there is no room for another thread's counters");
        return NULL;
    }
    return &all.copies[PRF_ADD(&all.count, 1) - 1];
}

/* Few threads need a new slot, and only those wait for the process's lock. */
static void give_slot(struct prf_copy *copy)
{
    struct prf_entry entry;
    const bool entered = prf_enter(&entry, PRF_NOT_SAVING);
    const uint64_t mask = lock();
    if (!entered)
        give_up("a thread was made during a save");
    else if (all.live && copy->slot_at == PRF_NOWHERE)
        attach(copy, &entry.call);
    unlock(mask);
    if (entered)
        prf_leave(&entry);
}

struct prf_copy *prf_threads_reserve(void)
{
    if (!all.info)
        prf_threads_give_up("a thread was made before start-up");
    if (PRF_LOAD(&all.obstacle))
        return NULL;
    const uint64_t mask = lock();
    struct prf_copy *const copy = all.obstacle ? NULL : find_free_copy();
    const bool needs_slot = copy && all.live && copy->slot_at == PRF_NOWHERE;
    if (copy) {
        copy->thread = PRF_STARTING;
        copy->signal_mask = mask;
    }
    unlock(copy ? NO_MASK : mask);
    if (needs_slot)
        give_slot(copy);
    return copy;
}

void prf_threads_created(struct prf_copy *copy, uint64_t signal_mask, bool succeeded)
{
    if (!succeeded)
        PRF_STORE(&copy->thread, 0);
    restore_signals(signal_mask);
}

void prf_threads_enter(struct prf_copy *copy)
{
    own_copy = copy;
    if (!is_atomic_for_good() && !prf_copy_adopt(copy, all.counters))
        prf_threads_give_up("the system refuses arch_prctl");
    restore_signals(copy->signal_mask);
}

void prf_threads_give_up(const char *reason)
{
    if (is_atomic_for_good())
        return;
    const uint64_t mask = lock();
    give_up(reason);
    unlock(mask);
}

static void before_fork(void)
{
    mask_before_fork = is_atomic_for_good() ? NO_MASK : block_signals();
}

static void after_fork(void)
{
    restore_signals(mask_before_fork);
}

/* The first of all fork handlers, so the child has not yet counted in its parent's slot. */
static void in_forked_child(void)
{
    const bool was_locked = all.locked;
    all.locked = false;
    if (!is_atomic_for_good()) {
        all.process_id = prf_os_process_id();
        detach_copies();
        for (size_t i = 0; i < all.count; i++)
            all.copies[i].thread = &all.copies[i] == own_copy ? (int32_t)all.process_id : 0;
        /* The code may be half changed. */
        if (was_locked) {
            all.obstacle = NULL;
            give_up("it was forked while another thread was at the counters");
        }
    }
    after_fork();
}

/* Outside .text, where the link would take it for the program's own use of GS. */
__attribute__((noinline, section("prf_gs_text"))) static uint64_t load_through_gs(const void *place)
{
    uint64_t value;
    __asm__ volatile("movq %%gs:(%1), %0" : "=r"(value) : "r"(place) : "memory");
    return value;
}

/* Some sandboxes accept a base and ignore it. */
static const char *give_main_thread_a_copy(void)
{
    enum { GET_GS = 0x1004 };
    uint64_t base = 0;
    if (PRF_CALL(arch_prctl, GET_GS, &base) || base)
        return base ? "the program uses GS" : "the system refuses arch_prctl";
    if (!(own_copy = find_free_copy()) || !prf_copy_adopt(own_copy, all.counters))
        return "the system refuses arch_prctl";
    prf_store_u64(own_copy->counts.data, UINT64_MAX);
    const uint64_t seen = load_through_gs(all.counters.data);
    prf_store_u64(own_copy->counts.data, 0);
    return seen == UINT64_MAX ? NULL : "the system ignores the GS base";
}

void prf_threads_prepare(const struct prf_module_info *info, const char *obstacle)
{
    all.info = info;
    all.counters = prf_span_of(info->binary->counters);
    all.process_id = prf_os_process_id();
    ((struct prf_state *)info->binary->state)->tell_threads = on_event;
    if (!obstacle && !prf_is_only_thread())
        obstacle = "a thread was made before start-up";
    if (obstacle || (obstacle = all.obstacle) || (obstacle = prf_find_increments(all.counters)) ||
        (obstacle = give_main_thread_a_copy()))
        give_up(obstacle);
    else
        prf_os_call_around_fork(before_fork, after_fork, in_forked_child);
}
