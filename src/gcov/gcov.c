#include "gcov/gcov.h"

#include "gcov/gcda_file.h"
#include "output/message.h"
#include "output/process.h"

struct object {
    prf_gcov_callback *report, *reset;
};

struct prf_gcov {
    struct prf_member member;
    struct prf_span objects;
    size_t object_count;
    bool writing; /* clang 11's second function reports before it resets, and is then ignored */
    bool failed;
    struct prf_gcda gcda;
    char directory[PRF_MAX_PATH + 1]; /* where the module was loaded */
    struct prf_path path, scratch[2];
};

static struct object *objects_of(const struct prf_gcov *gcov)
{
    return (struct object *)(void *)gcov->objects.data;
}

static int act(struct prf_member *member, enum prf_action action, const char *text)
{
    (void)text;
    struct prf_gcov *const gcov = (struct prf_gcov *)member;
    if (action != PRF_GCOV_WRITE && action != PRF_GCOV_RESET)
        return 0;
    for (size_t i = 0; i < gcov->object_count; i++) {
        const struct object object = objects_of(gcov)[i];
        gcov->failed = false;
        gcov->writing = action == PRF_GCOV_WRITE;
        if (gcov->writing && object.report)
            object.report();
        gcov->writing = false;
        if (object.reset && !gcov->failed)
            object.reset();
    }
    return 0;
}

static struct prf_gcov *state_of(struct prf_gcov_client *client, const struct prf_guard *guard)
{
    if (client->state)
        return client->state;
    struct prf_gcov *const gcov = (void *)prf_allocate(sizeof *gcov).data;
    if (gcov) {
        gcov->member = (struct prf_member){.act = act, .anchor = client->anchor};
        if (prf_os_working_directory(gcov->directory, sizeof gcov->directory))
            gcov->directory[0] = '\0';
        prf_join(guard, &gcov->member);
    }
    return client->state = gcov;
}

static bool add_object(struct prf_gcov *gcov, struct object object)
{
    const size_t used = gcov->object_count * sizeof object;
    if (used == gcov->objects.size) {
        struct prf_span old = gcov->objects;
        const struct prf_span larger = prf_allocate(prf_max(2 * used, 256 * sizeof object));
        if (!larger.data)
            return false;
        prf_copy(larger.data, old.data, used);
        gcov->objects = larger;
        prf_release(&old);
    }
    objects_of(gcov)[gcov->object_count] = object;
    gcov->object_count++;
    return true;
}

void prf_gcov_register(struct prf_gcov_client *client, prf_gcov_callback *report,
                       prf_gcov_callback *reset)
{
    struct prf_guard guard;
    if (!prf_enter(&guard))
        return;
    struct prf_gcov *const gcov = state_of(client, &guard);
    if (!gcov || !add_object(gcov, (struct object){report, reset}))
        prf_say(PRF_ERROR, "Cannot register coverage counters: %s", prf_os_error_text(ENOMEM));
    prf_leave(&guard);
}

void prf_gcov_finish(struct prf_gcov_client *client)
{
    struct prf_guard guard;
    if (!client->state || !prf_enter(&guard))
        return;
    struct prf_gcov *const gcov = client->state;
    act(&gcov->member, PRF_GCOV_WRITE, NULL);
    prf_depart(&guard, &gcov->member);
    client->state = NULL;
    prf_release(&gcov->objects);
    prf_release(&gcov->gcda.memory);
    prf_release(&(struct prf_span){(uint8_t *)gcov, sizeof *gcov});
    prf_leave(&guard);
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
    prf_gcda_locate(&client->state->path, name, client->state->directory);
    prf_gcda_start(file_in_progress(client), version, stamp);
}

void prf_gcov_function(const struct prf_gcov_client *client, uint32_t id, uint32_t line_checksum,
                       uint32_t graph_checksum)
{
    if (file_in_progress(client))
        prf_gcda_add_function(file_in_progress(client), id, line_checksum, graph_checksum);
}

void prf_gcov_arcs(const struct prf_gcov_client *client, uint32_t count, const uint64_t *counters)
{
    if (file_in_progress(client))
        prf_gcda_add_arcs(file_in_progress(client), count, counters);
}

void prf_gcov_summary(const struct prf_gcov_client *client)
{
    if (file_in_progress(client))
        prf_gcda_add_summary(file_in_progress(client));
}

void prf_gcov_end_file(const struct prf_gcov_client *client)
{
    struct prf_gcov *const gcov = client->state;
    if (!file_in_progress(client))
        return;
    prf_gcda_end(&gcov->gcda);
    const int error = prf_gcda_store(&gcov->gcda, &gcov->path, gcov->scratch);
    if (error)
        prf_say_write_failed(prf_path_expansion(&gcov->path), error);
    gcov->failed |= error != 0;
}
