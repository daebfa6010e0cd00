/* Keeps a module's --coverage objects, and turns what they report into .gcda files. */
#include "gcov/gcov.h"
#include "gcov/gcda.h"

struct object {
    prf_gcov_callback *report, *reset;
};

/* A function's counters, and where the file in progress has their values. */
struct arcs {
    prf_aligned_u64 *counters;
    size_t count, at;
};

struct prf_gcov {
    struct prf_listed_module listed;
    struct prf_list objects, arcs;
    bool ending; /* so that what is written need not be taken off the counters */
    struct prf_gcda gcda;
    /* NULL unless it is writing. Clang 11's reset function reports too, which must be ignored. */
    const struct prf_call *call;
    struct prf_gcda_origin origin;
};

static struct object *object_at(const struct prf_gcov *gcov, size_t index)
{
    struct object *const objects = (void *)gcov->objects.memory.data;
    return index < gcov->objects.size / sizeof *objects ? &objects[index] : NULL;
}

static int act(const struct prf_call *call, struct prf_listed_module *listed,
               struct prf_order order)
{
    struct prf_gcov *const gcov = (struct prf_gcov *)listed;
    const enum prf_action action = order.action;
    if (action != PRF_GCOV_WRITE && action != PRF_GCOV_RESET)
        return 0;
    gcov->call = action == PRF_GCOV_WRITE ? call : NULL;
    prf_follow_call(call);
    const struct object *object;
    for (size_t i = 0; (object = object_at(gcov, i)); i++) {
        prf_gcov_callback *const callback =
            action == PRF_GCOV_WRITE ? object->report : object->reset;
        if (callback)
            callback();
    }
    gcov->call = NULL;
    return 0;
}

static struct prf_gcov *state_of(struct prf_gcov_info *info, const struct prf_call *call)
{
    enum { SET_ASIDE = 64 * 1024 };
    if (info->state)
        return info->state;
    struct prf_gcov *const gcov = (void *)prf_allocate(sizeof *gcov).data;
    if (!gcov || !prf_gcda_note_origin(call, &gcov->origin)) {
        prf_release(&(struct prf_span){(uint8_t *)gcov, sizeof *gcov});
        return NULL;
    }
    gcov->listed = (struct prf_listed_module){.act = act, .anchor = info->anchor};
    /* Allocated now, as mmap may fail by the time the program exits. */
    gcov->gcda.bytes.memory = prf_allocate(SET_ASIDE);
    gcov->arcs.memory = prf_allocate(SET_ASIDE);
    prf_join(call->process, &gcov->listed);
    return info->state = gcov;
}

void prf_gcov_register(struct prf_gcov_info *info, prf_gcov_callback *report,
                       prf_gcov_callback *reset)
{
    struct prf_entry entry;
    if (!prf_enter(&entry, PRF_NOT_SAVING))
        return;
    struct prf_gcov *const gcov = state_of(info, &entry.call);
    if (!gcov ||
        !prf_list_add(&gcov->objects, &(struct object){report, reset}, sizeof(struct object)))
        prf_say(PRF_ERROR, "Cannot register coverage counters: %s", prf_os_error_text(ENOMEM));
    prf_leave(&entry);
}

void prf_gcov_forget_resets(struct prf_gcov_info *info)
{
    struct prf_entry entry;
    if (!prf_enter(&entry, PRF_RUNNING))
        return;
    struct object *object;
    for (size_t i = 0; info->state && (object = object_at(info->state, i)); i++)
        object->reset = NULL;
    prf_leave(&entry);
}

void prf_gcov_finish(struct prf_gcov_info *info)
{
    struct prf_entry entry;
    if (!info->state || !prf_enter(&entry, PRF_ENDING))
        return;
    struct prf_gcov *const gcov = info->state;
    gcov->ending = true;
    act(&entry.call, &gcov->listed, (struct prf_order){.action = PRF_GCOV_WRITE});
    prf_depart(entry.call.process, &gcov->listed);
    info->state = NULL;
    if (!prf_os_runs_in_main_program()) {
        prf_release(&gcov->objects.memory);
        prf_release(&gcov->arcs.memory);
        prf_release(&gcov->gcda.bytes.memory);
        prf_release(&gcov->origin.strings);
        prf_release(&(struct prf_span){(uint8_t *)gcov, sizeof *gcov});
    }
    prf_leave(&entry);
}

static void act_on(const struct prf_gcov_info *info, enum prf_action action)
{
    struct prf_entry entry;
    if (!prf_enter(&entry, PRF_RUNNING))
        return;
    if (!info)
        prf_broadcast(&entry.call, (struct prf_order){.action = action});
    else if (info->state)
        act(&entry.call, &info->state->listed, (struct prf_order){.action = action});
    prf_leave(&entry);
}

void prf_gcov_write(const struct prf_gcov_info *info)
{
    act_on(info, PRF_GCOV_WRITE);
}

void prf_gcov_reset(const struct prf_gcov_info *info)
{
    act_on(info, PRF_GCOV_RESET);
}

/* gcov derives most counts, so a function that is zeroed while it runs shows lines that ran as
 * missed. Other modules may have such functions, and so keep their counts, as with stock. */
int prf_gcov_fork(const struct prf_gcov_info *info, int (*fork)(void))
{
    const uint32_t parent = prf_os_process_id();
    const int child = fork ? fork() : (errno = ENOSYS, -1);
    /* A test's mock returns zero without making a process. */
    if (child == 0 && prf_os_process_id() != parent)
        prf_gcov_reset(info);
    return child;
}

static struct prf_gcda *file_in_progress(const struct prf_gcov_info *info)
{
    return info->state && info->state->call ? &info->state->gcda : NULL;
}

void prf_gcov_start_file(const struct prf_gcov_info *info, const char *name, uint32_t version,
                         uint32_t stamp)
{
    if (!file_in_progress(info))
        return;
    prf_gcda_locate(&info->state->origin, name, info->read_variable, info->state->call->path);
    info->state->gcda.path = info->state->call->path->text;
    info->state->arcs.size = 0;
    prf_gcda_start(file_in_progress(info), version, stamp);
}

void prf_gcov_function(const struct prf_gcov_info *info, uint32_t id, uint32_t line_checksum,
                       uint32_t graph_checksum)
{
    if (file_in_progress(info))
        prf_gcda_add_function(file_in_progress(info), id, line_checksum, graph_checksum);
}

void prf_gcov_arcs(const struct prf_gcov_info *info, uint32_t count, uint64_t *counters)
{
    struct prf_gcda *const gcda = file_in_progress(info);
    if (!gcda)
        return;
    const size_t at = prf_gcda_add_arcs(gcda, count, counters);
    if (!info->state->ending)
        gcda->out_of_memory |= !prf_list_add(
            &info->state->arcs, &(struct arcs){counters, count, at}, sizeof(struct arcs));
}

void prf_gcov_summary(const struct prf_gcov_info *info)
{
    if (file_in_progress(info))
        prf_gcda_add_summary(file_in_progress(info));
}

/* Zeroing would lose what other threads counted while the file was being written. */
static void take_away_written(const struct prf_gcov *gcov)
{
    const struct arcs *const all = (void *)gcov->arcs.memory.data;
    for (size_t function = 0; function < gcov->arcs.size / sizeof *all; function++) {
        const struct arcs arcs = all[function];
        for (size_t i = 0; i < arcs.count; i++) {
            const uint64_t written = prf_gcda_count(&gcov->gcda, arcs.at, i);
            if (written)
                prf_add_atomically(&arcs.counters[i], -written);
        }
    }
}

void prf_gcov_end_file(const struct prf_gcov_info *info)
{
    struct prf_gcov *const gcov = info->state;
    if (!file_in_progress(info))
        return;
    prf_gcda_end(&gcov->gcda);
    const int error = prf_gcda_store(gcov->call, &gcov->gcda);
    if (error)
        prf_say_write_failed(prf_path_shown(gcov->call->path), error);
    else
        take_away_written(gcov);
}
