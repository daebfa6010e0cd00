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
    struct prf_member member;
    struct prf_list objects, arcs;
    bool writing; /* clang 11's second function reports before it resets, and is then ignored */
    bool ending;  /* so that what is written need not be taken off the counters */
    struct prf_gcda gcda;
    const struct prf_call *call; /* in which it is writing */
    struct prf_gcda_origin origin;
};

static struct object *object_at(const struct prf_gcov *gcov, size_t index)
{
    struct object *const objects = (void *)gcov->objects.memory.data;
    return index < gcov->objects.size / sizeof *objects ? &objects[index] : NULL;
}

static int act(const struct prf_call *call, struct prf_member *member, struct prf_order order)
{
    struct prf_gcov *const gcov = (struct prf_gcov *)member;
    const enum prf_action action = order.action;
    if (action != PRF_GCOV_WRITE && action != PRF_GCOV_RESET)
        return 0;
    gcov->writing = action == PRF_GCOV_WRITE;
    gcov->call = call;
    prf_attend(call);
    const struct object *object;
    for (size_t i = 0; (object = object_at(gcov, i)); i++) {
        if (action == PRF_GCOV_WRITE && object->report)
            object->report();
        else if (action == PRF_GCOV_RESET && object->reset)
            object->reset();
    }
    gcov->writing = false;
    return 0;
}

static void release(struct prf_gcov *gcov)
{
    prf_release(&gcov->objects.memory);
    prf_release(&gcov->arcs.memory);
    prf_release(&gcov->gcda.bytes.memory);
    prf_release(&gcov->origin.strings);
    prf_release(&(struct prf_span){(uint8_t *)gcov, sizeof *gcov});
}

static struct prf_gcov *state_of(struct prf_gcov_client *client, const struct prf_call *call)
{
    enum { SET_ASIDE = 64 * 1024 };
    if (client->state)
        return client->state;
    struct prf_gcov *const gcov = (void *)prf_allocate(sizeof *gcov).data;
    if (!gcov)
        return NULL;
    if (!prf_gcda_note_origin(call, &gcov->origin)) {
        release(gcov);
        return NULL;
    }
    gcov->member = (struct prf_member){.act = act, .anchor = client->anchor};
    /* By its exit a program may have none left to map. */
    gcov->gcda.bytes.memory = prf_allocate(SET_ASIDE);
    gcov->arcs.memory = prf_allocate(SET_ASIDE);
    prf_join(call, &gcov->member);
    return client->state = gcov;
}

void prf_gcov_register(struct prf_gcov_client *client, prf_gcov_callback *report,
                       prf_gcov_callback *reset)
{
    struct prf_entry entry;
    if (!prf_enter(&entry))
        return;
    struct prf_gcov *const gcov = state_of(client, &entry.call);
    if (!gcov ||
        !prf_list_add(&gcov->objects, &(struct object){report, reset}, sizeof(struct object)))
        prf_say(PRF_ERROR, "Cannot register coverage counters: %s", prf_os_error_text(ENOMEM));
    prf_leave(&entry);
}

void prf_gcov_forget_resets(struct prf_gcov_client *client)
{
    struct prf_entry entry;
    if (!prf_enter(&entry))
        return;
    struct object *object;
    for (size_t i = 0; client->state && (object = object_at(client->state, i)); i++)
        object->reset = NULL;
    prf_leave(&entry);
}

void prf_gcov_finish(struct prf_gcov_client *client)
{
    struct prf_entry entry;
    if (!client->state || !prf_enter(&entry))
        return;
    struct prf_gcov *const gcov = client->state;
    entry.ending = gcov->ending = true;
    act(&entry.call, &gcov->member, (struct prf_order){.action = PRF_GCOV_WRITE});
    prf_depart(&entry.call, &gcov->member);
    client->state = NULL;
    if (!prf_os_runs_in_main_program())
        release(gcov);
    prf_leave(&entry);
}

static void act_alone(const struct prf_gcov_client *client, enum prf_action action)
{
    struct prf_entry entry;
    if (!prf_enter(&entry))
        return;
    if (client->state)
        act(&entry.call, &client->state->member, (struct prf_order){.action = action});
    prf_leave(&entry);
}

void prf_gcov_write(const struct prf_gcov_client *client)
{
    act_alone(client, PRF_GCOV_WRITE);
}

void prf_gcov_reset(const struct prf_gcov_client *client)
{
    act_alone(client, PRF_GCOV_RESET);
}

void prf_gcov_write_all(void)
{
    prf_enter_and_broadcast(PRF_GCOV_WRITE);
}

void prf_gcov_reset_all(void)
{
    prf_enter_and_broadcast(PRF_GCOV_RESET);
}

int prf_gcov_fork(void)
{
    const int child = prf_os_fork();
    if (child == 0)
        prf_gcov_reset_all();
    return child;
}

static struct prf_gcda *file_in_progress(const struct prf_gcov_client *client)
{
    return client->state && client->state->writing ? &client->state->gcda : NULL;
}

void prf_gcov_start_file(const struct prf_gcov_client *client, const char *name, uint32_t version,
                         uint32_t stamp)
{
    if (!file_in_progress(client))
        return;
    prf_gcda_locate(client->state->call, &client->state->origin, name, client->read_variable);
    client->state->gcda.path = client->state->call->path->text;
    client->state->arcs.size = 0;
    prf_gcda_start(file_in_progress(client), version, stamp);
}

void prf_gcov_function(const struct prf_gcov_client *client, uint32_t id, uint32_t line_checksum,
                       uint32_t graph_checksum)
{
    if (file_in_progress(client))
        prf_gcda_add_function(file_in_progress(client), id, line_checksum, graph_checksum);
}

void prf_gcov_arcs(const struct prf_gcov_client *client, uint32_t count, uint64_t *counters)
{
    struct prf_gcda *const gcda = file_in_progress(client);
    if (!gcda)
        return;
    const size_t at = prf_gcda_add_arcs(gcda, count, counters);
    if (!client->state->ending)
        gcda->out_of_memory |= !prf_list_add(
            &client->state->arcs, &(struct arcs){counters, count, at}, sizeof(struct arcs));
}

void prf_gcov_summary(const struct prf_gcov_client *client)
{
    if (file_in_progress(client))
        prf_gcda_add_summary(file_in_progress(client));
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

void prf_gcov_end_file(const struct prf_gcov_client *client)
{
    struct prf_gcov *const gcov = client->state;
    if (!file_in_progress(client))
        return;
    prf_gcda_end(&gcov->gcda);
    const int error = prf_gcda_store(gcov->call, &gcov->gcda);
    if (error)
        prf_say_write_failed(prf_path_shown(gcov->call->path), error);
    else
        take_away_written(gcov);
}
