#include "output/destination.h"

#include "output/message.h"
#include "output/run.h"

void prf_destination_free(struct prf_destination *destination)
{
    prf_snapshot_free(&destination->baseline);
    prf_release(&destination->pin);
}

void prf_forget_baselines(struct prf_output *output)
{
    for (size_t i = 0; i < output->destination_count; i++)
        prf_snapshot_free(&output->destinations[i].baseline);
}

static struct prf_destination *find(struct prf_output *output, uint64_t key)
{
    struct prf_destination *oldest = output->destinations;
    for (size_t i = 0; i < output->destination_count; i++) {
        struct prf_destination *const destination = &output->destinations[i];
        if (destination->key == key)
            return destination;
        if (destination->last_use < oldest->last_use)
            oldest = destination;
    }
    if (output->destination_count < PRF_MAX_DESTINATIONS)
        oldest = &output->destinations[output->destination_count++];
    prf_destination_free(oldest);
    *oldest = (struct prf_destination){.key = key};
    return oldest;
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
                    live->wanted, &output->path);
    return prf_path_key(name, &output->path);
}

static struct prf_destination *look_up(struct prf_output *output, bool join)
{
    const bool named = !output->stream.handle;
    struct prf_destination *const destination =
        find(output, named ? key_of_name(output, output->name) : key_of_stream(&output->stream));
    destination->last_use = ++output->uses;
    if (named && join && !output->name->pool && !destination->joined && *output->path.text)
        prf_run_join(output, destination);
    if (named && destination->kept_number) {
        prf_path_sibling(&output->sibling, &output->path, ".", destination->kept_number, true);
        output->path = output->sibling;
    }
    return destination;
}

struct prf_destination *prf_current_destination(struct prf_output *output, bool join)
{
    if (!output->name)
        prf_name_from_outside(output);
    return look_up(output, join);
}

struct prf_path *prf_destination_path(struct prf_output *output, uint64_t alternative)
{
    if (!alternative)
        return &output->path;
    prf_path_sibling(&output->sibling, &output->path, PRF_ALTERNATIVE_TAG, alternative, true);
    return &output->sibling;
}

void prf_rename(struct prf_output *output, const char *pattern)
{
    struct prf_name *const name = &output->names[output->name == output->names];
    prf_name_set(name, pattern, output->module, &output->path);
    if (output->name && !output->stream.handle) {
        const uint64_t key = key_of_name(output, name);
        struct prf_destination *const old = look_up(output, false);
        if (old->key != key)
            prf_run_abandon(output, old);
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
