/* One module's state in the file layer. All of it is used under the process's lock. */
#ifndef PRF_OUTPUT_OUTPUT_H
#define PRF_OUTPUT_OUTPUT_H

#include "core/binary.h"
#include "output/client.h"
#include "output/options.h"
#include "output/snapshot.h"
#include "output/workspace.h"

/* An expanded name or a stream, and what this process knows about it. */
struct prf_destination {
    struct prf_destination *next;
    uint64_t key, last_use;
    struct prf_snapshot baseline; /* what it has been given since the last reset */

    /* Membership of the run that shares a plain name. */
    bool joined, is_device, created;
    uint32_t signer;
    uint64_t kept_number; /* of the name that keep=1 chose */
    struct prf_span pin;
    struct prf_file_id pinned;

    /* The last write. */
    uint32_t writer; /* a process id, or zero before the first */
    uint64_t alternative;
    bool scattered; /* over several files */
    struct prf_file_id file;
    size_t profile_at;
    int64_t stream_position;
};

struct prf_live {
    bool wanted, attached, complained;
    uint32_t owner;     /* not us, in a forked child that could not get a slot of its own */
    uint32_t forked_in; /* several copies of the runtime may each announce one fork */
    const struct prf_format *format;
    struct prf_destination *destination;
    struct prf_file_id root;
    struct prf_span window[PRF_AREAS];  /* the pages that the file is mapped over */
    struct prf_area section[PRF_AREAS]; /* the real sections, where a bias leads elsewhere */
    struct prf_span inherited;          /* the slot's counts that a reset must leave alone */
};

struct prf_stream {
    void *handle; /* a FILE; NULL while the name is in use */
    bool merges;
    int descriptor;
    struct prf_file_id file;
};

struct prf_output {
    struct prf_member member;
    const struct prf_client *client;
    struct prf_state *state;
    struct prf_module *module;
    struct prf_options options;
    unsigned directory_mode;
    bool may_map, named_by_program, dumped, saved_at_exit;
    int exit_error;
    const struct prf_format *explained_format;
    struct prf_name *name; /* NULL until it is first needed */
    struct prf_stream stream;
    struct prf_live live;
    uint64_t uses;
    struct prf_destination destinations; /* the first of a list */
    struct prf_name names[2];            /* a fork must never see half of a new name */
    struct prf_span prefix;              /* what __llvm_profile_get_path_prefix last returned */
};

/* Enters, and sets the module's output up the first time. If NULL there is nothing to leave. */
struct prf_output *prf_enter_output(const struct prf_client *client, struct prf_guard *guard);

/* Runs the statement that follows with `output` entered under `guard`, if it can be. */
#define PRF_WITH_OUTPUT(client)                                                                    \
    struct prf_guard guard;                                                                        \
    for (struct prf_output *output = prf_enter_output(client, &guard); output;                     \
         prf_leave(&guard), output = NULL)

/* Undoes that, for a module that is being unloaded. */
void prf_close_output(struct prf_output *output, const struct prf_guard *guard);

/* What a member of this kind does. */
int prf_act(struct prf_member *member, enum prf_action action, const char *text);

/* The version to write. The first time, says what it cannot hold. */
const struct prf_format *prf_file_format(struct prf_output *output);

/* Whether whole profiles go to a name with %m. Such a pool can vouch for the module's records. */
bool prf_is_ordinary_pool(const struct prf_output *output);

static inline bool prf_has_profile(const struct prf_output *output)
{
    return output->module->area[PRF_COUNTER_AREA].size != 0;
}

#endif
