#include "output/destination.h"

#include "output/message.h"
#include "output/run.h"

enum { MAX_DESTINATIONS = 256 };

void prf_destination_reset(struct prf_destination *destination, uint64_t key)
{
    prf_snapshot_free(&destination->baseline);
    prf_release(&destination->pin);
    *destination = (struct prf_destination){.next = destination->next, .key = key};
}

void prf_free_destinations(struct prf_output *output)
{
    struct prf_destination *const first = &output->destinations;
    for (struct prf_destination *other; (other = first->next);) {
        first->next = other->next;
        prf_destination_reset(other, 0);
        prf_release(&(struct prf_span){(uint8_t *)other, sizeof *other});
    }
    prf_destination_reset(first, 0);
}

void prf_forget_baselines(struct prf_output *output)
{
    for (struct prf_destination *each = &output->destinations; each; each = each->next)
        prf_snapshot_free(&each->baseline);
}

static struct prf_destination *find(struct prf_output *output, uint64_t key)
{
    struct prf_destination *chosen = &output->destinations, *last = NULL;
    size_t count = 0;
    for (struct prf_destination *each = chosen; each; last = each, each = each->next, count++) {
        if (each->key == key)
            return each;
        if (each->last_use < chosen->last_use)
            chosen = each;
    }
    /* Past the limit, or without memory, the one that has been idle longest is forgotten. */
    if (chosen->last_use && count < MAX_DESTINATIONS &&
        (last->next = (void *)prf_allocate(sizeof *chosen).data))
        chosen = last->next;
    prf_destination_reset(chosen, key);
    return chosen;
}

static uint64_t key_of_stream(const struct prf_stream *stream)
{
    const uint64_t file = stream->file.inode * UINT64_C(0x9E3779B97F4A7C15) + stream->file.device;
    return stream->merges ? file : file ^ (uintptr_t)stream->handle;
}

static uint64_t key_of_name(struct prf_output *output, const struct prf_name *name)
{
    const struct prf_live *const live = &output->live;
    prf_name_expand(name, output->module, live->attached ? live->format : prf_file_format(output),
                    live->wanted, &prf_workspace.path);
    return prf_path_key(name, &prf_workspace.path);
}

static struct prf_destination *look_up(struct prf_output *output, bool join)
{
    const bool named = !output->stream.handle;
    const uint64_t name_key = key_of_name(output, output->name);
    struct prf_destination *const destination =
        find(output, named ? name_key : key_of_stream(&output->stream));
    destination->last_use = ++output->uses;
    if (named && join && !output->name->pool && !destination->joined && *prf_workspace.path.text)
        prf_run_join(output, destination);
    if (named && destination->kept_number) {
        prf_path_sibling(&prf_workspace.sibling, &prf_workspace.path, ".", destination->kept_number,
                         true);
        prf_workspace.path = prf_workspace.sibling;
    }
    return destination;
}

struct prf_destination *prf_current_destination(struct prf_output *output, bool join)
{
    if (!output->name)
        prf_name_from_outside(output);
    return look_up(output, join);
}

struct prf_path *prf_destination_path(uint64_t alternative)
{
    if (!alternative)
        return &prf_workspace.path;
    prf_path_sibling(&prf_workspace.sibling, &prf_workspace.path, PRF_ALTERNATIVE_TAG, alternative,
                     true);
    return &prf_workspace.sibling;
}

void prf_rename(struct prf_output *output, const char *pattern)
{
    struct prf_name *const name = &output->names[output->name == output->names];
    prf_name_set(name, pattern, output->module, &prf_workspace.path);
    if (output->name && !output->stream.handle) {
        const uint64_t key = key_of_name(output, name);
        struct prf_destination *const old = look_up(output, false);
        if (old->key != key)
            prf_run_abandon(old);
    }
    output->name = name;
    output->live.wanted |= name->live;
    if (output->options.verbose && prf_has_profile(output))
        prf_say(PRF_NOTE, "Set profile file path to \"%s\"", name->pattern);
}

void prf_name_from_outside(struct prf_output *output)
{
    const char *pattern = prf_os_variable("LLVM_PROFILE_FILE");
    if (!pattern || !*pattern)
        pattern = output->client->file_name;
    prf_rename(output, *pattern ? pattern : NULL);
}
