/* One module's state in the file layer. All of it is used under the process's lock. */
#ifndef PRF_OUTPUT_OUTPUT_H
#define PRF_OUTPUT_OUTPUT_H

#include "core/annex.h"
#include "core/binary.h"
#include "core/interval.h"
#include "guest/options.h"
#include "output/client.h"
#include "output/ledger.h"
#include "output/name.h"
#include "output/plain.h"

/* An expanded name, or a FILE. The files of %Nm, and those of %p, are one destination. */
struct prf_destination {
    struct prf_destination *next; /* the one that was used before it */
    struct prf_name_keys keys;
    enum prf_kind {
        PRF_PLAIN,
        PRF_POOL,
        PRF_OBJECT, /* a FILE that merges */
        PRF_STREAM  /* any other FILE, a pipe or a device */
    } kind;
    bool prepared;
    bool created;          /* the file, when it was prepared */
    struct prf_hold *hold; /* on a pipe, during exit */
    uint64_t kept_number;  /* of the name that keep=1 chose */
    uint64_t sibling;
    uint32_t maker; /* of `made`, which is noted only where there are no locks */
    struct prf_file_id made;
    int64_t stream_position;
    struct prf_ledger ledger;
};

struct prf_live {
    enum { PRF_OFF, PRF_WANTED, PRF_ATTACHED } state;
    uint32_t owner; /* not us, in a forked child that shares its parent's slot */
    bool complained, has_tail[PRF_AREAS];
    bool lacks_baseline; /* there was no memory to note what a snapshot saved of the slot */
    const struct prf_format *format;
    struct prf_destination *destination;
    struct prf_file_id root, file;
    uint64_t sibling;
    size_t slot_at;
    struct prf_hold *hold;              /* has the slot's lock, where the mapping cannot */
    struct prf_span window[PRF_AREAS];  /* the pages that the file is mapped over */
    struct prf_area section[PRF_AREAS]; /* the real sections, where a bias leads elsewhere */
    struct prf_snapshot *offset;        /* see live_offset.h; NULL if there is none */
};

/* The program's FILE. */
struct prf_stream {
    void *handle; /* NULL while the name is in use */
    bool is_regular, merges;
    int descriptor;
    struct prf_file_id file;
};

struct prf_output {
    struct prf_member member;
    const struct prf_client *client;
    struct prf_state *state;
    struct prf_module *module;
    enum {
        PRF_UNOPENED,
        PRF_COUNTING,
        PRF_EXITING, /* the first save of exit has been made */
        PRF_CLOSED
    } phase;
    struct prf_options options;
    const char *options_text;
    unsigned directory_mode;
    bool may_map, named_by_program, saves_at_exit;
    bool has_new_name; /* and no file has been prepared for it */
    int exit_error;
    const struct prf_format *explained_format;
    struct prf_name *name;    /* NULL until it is first needed */
    struct prf_name names[2]; /* a fork must never see half of a new name */
    struct prf_span prefix;   /* what __llvm_profile_get_path_prefix last returned */
    struct prf_stream stream;
    struct prf_live live;
    struct prf_interval interval;
    struct prf_names name_index;
    struct prf_list trimmed;   /* the names of the last checkpoint */
    struct prf_span functions; /* a table from their addresses to their records */
    struct prf_callees callees;
    struct prf_destination *destinations, first_destination;
};

/* The output lies in the module's own memory, after its state. */
struct prf_hosted_state {
    struct prf_state state;
    struct prf_output output;
};

_Static_assert(sizeof(struct prf_hosted_state) <= PRF_STATE_WORDS * sizeof(uint64_t), "has room");

static inline struct prf_output *prf_output_of(const struct prf_binary *binary)
{
    return &((struct prf_hosted_state *)binary->state)->output;
}

static inline bool prf_has_counters(const struct prf_output *output)
{
    return output->module->area[PRF_COUNTER_AREA].size != 0;
}

static inline bool prf_has_profile(const struct prf_output *output)
{
    return prf_has_counters(output) || (output->state->writes_when_empty && !output->state->status);
}

/* Whether whole profiles go to a name with %m. Such a pool can vouch for the module's records. */
static inline bool prf_is_ordinary_pool(const struct prf_output *output)
{
    return output->name && output->name->traits.pool && !output->stream.handle &&
           output->live.state == PRF_OFF && !output->options.sparse;
}

#endif
