/* What is kept for each module that writes files. It is used under the process's lock. */
#ifndef PRF_OUTPUT_STATE_H
#define PRF_OUTPUT_STATE_H

#include "output/client.h"
#include "store/store.h"

enum prf_pattern_fault {
    PRF_PATTERN_FINE,
    PRF_PATTERN_TWO_POOLS,
    PRF_PATTERN_TWO_LIVES,
    PRF_PATTERN_NO_TMPDIR,
    PRF_PATTERN_NO_BUILD_ID,
    PRF_PATTERN_TOO_LONG,
    PRF_PATTERN_NO_MEMORY
};

struct prf_pattern_traits {
    bool pool, live, has_host, has_capital_c; /* %m, %c, %h, %C */
    bool by_process;                          /* %p, or %Nm */
    enum prf_pattern_fault fault;
};

struct prf_name {
    struct prf_pattern_traits traits;
    struct prf_file_id directory_id;
    const char *pattern, *temporary_directory, *host;
    const char *directory;   /* what a relative name is relative to; otherwise empty */
    struct prf_span strings; /* holds those four */
    uint64_t set_in;         /* the number of the call that set it */
};

/* Hashes of an expanded name, the same whatever the working directory and the path's spelling. */
struct prf_name_keys {
    uint64_t here;       /* in this process */
    uint64_t everywhere; /* but for the process id and the module's layout */
};

/* Where a destination's counts last went. `process` is zero if that is unknown or was not us. */
struct prf_last_write {
    struct prf_file_id file;
    uint64_t created_at, fingerprint;
    size_t at;
    uint32_t process;
};

struct prf_history {
    struct prf_last_write last_write;
    /* All that the destination has had, and what it had before this process first wrote to the last
     * write's file. If that file is removed, only the difference is saved again. */
    struct prf_snapshot saved_here, saved_elsewhere;
    bool incomplete;     /* there was no memory for all of that */
    bool lacks_counters; /* nor even for the counters, which a live reset needs */
};

static inline const struct prf_snapshot *prf_baseline(const struct prf_history *history)
{
    return prf_snapshot_is_empty(&history->saved_here) ? &history->saved_elsewhere
                                                       : &history->saved_here;
}

/* The last write's file has lost what we saved in it, so the next save includes that again. */
static inline void prf_history_forget_saved(struct prf_history *history)
{
    history->last_write.process = 0;
    prf_snapshot_free(&history->saved_here);
}

/* What was saved stays saved, but the next write is to another file or by another process. */
static inline void prf_history_change_file(struct prf_history *history)
{
    if (!prf_snapshot_is_empty(&history->saved_here)) {
        const struct prf_snapshot older = history->saved_elsewhere;
        history->saved_elsewhere = history->saved_here;
        history->saved_here = older;
    }
    prf_history_forget_saved(history);
}

static inline void prf_history_forget_arrays(struct prf_history *history)
{
    prf_snapshot_forget_arrays(&history->saved_here);
    prf_snapshot_forget_arrays(&history->saved_elsewhere);
}

static inline void prf_history_forget(struct prf_history *history)
{
    prf_snapshot_free(&history->saved_here);
    prf_snapshot_free(&history->saved_elsewhere);
    history->incomplete = history->lacks_counters = false;
}

/* What a module has counted since its last checkpoint. All zeros is one that began at start-up. */
struct prf_interval {
    struct prf_snapshot start, gains;
    struct prf_value_list values_now;
    struct prf_subset functions; /* those that have gains */
};

static inline void prf_interval_free(struct prf_interval *interval)
{
    prf_snapshot_free(&interval->start);
    prf_snapshot_free(&interval->gains);
    prf_value_list_free(&interval->values_now);
    prf_subset_free(&interval->functions);
}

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
    bool created;               /* preparing it made the file */
    struct prf_kept_file *kept; /* on a pipe, during exit */
    uint64_t name_number;       /* that keep=1 put in the name */
    uint64_t sibling;
    uint32_t maker; /* the process that made `made`; matters only without locks */
    struct prf_file_id made;
    int64_t stream_position;
    struct prf_history history;
};

struct prf_live {
    enum { PRF_OFF, PRF_WANTED, PRF_ATTACHED } state;
    uint32_t owner; /* not us, in a forked child that shares its parent's slot */
    bool complained, warned_of_sharing, maps_page_rest[PRF_ARRAYS];
    const struct prf_format *format;
    struct prf_destination *destination;
    struct prf_file_id root, file;
    uint64_t sibling;
    size_t slot_at;
    struct prf_kept_file *kept;           /* has the slot's lock, where the mapping cannot */
    struct prf_span pages[PRF_ARRAYS];    /* the pages that the file is mapped over */
    struct prf_array section[PRF_ARRAYS]; /* the real sections, where a bias leads elsewhere */
    /* The slot may have counts that are not this process's, or lack some that are. This difference
     * is subtracted whenever the counters are read. All zeros if there is none. */
    struct prf_snapshot baseline;
    struct prf_snapshot *inherited; /* what the child of the latest fork starts with, or NULL */
};

/* The program's FILE. */
struct prf_stream {
    void *handle; /* NULL while the name is in use */
    bool is_regular, merges;
    int descriptor;
    struct prf_file_id file;
};

enum prf_phase {
    PRF_UNOPENED,
    PRF_OPENING,
    PRF_COUNTING,
    PRF_EXITING, /* the first save of exit has been made */
    PRF_CLOSED
};

struct prf_output {
    struct prf_listed_module listed;
    const struct prf_module_info *info;
    struct prf_state *state;
    struct prf_module *module;
    uint32_t phase; /* an enum prf_phase */
    struct prf_options options;
    const char *options_text;
    unsigned directory_mode;
    bool may_map, named_by_program, saves_at_exit;
    bool has_new_name; /* and no file has been prepared for it */
    int exit_error;
    uint64_t exit_sum; /* of all counts at the first save of exit; zero if unknown */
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
struct prf_state_with_files {
    struct prf_state state;
    struct prf_output output;
};

_Static_assert(sizeof(struct prf_state_with_files) <= PRF_STATE_WORDS * sizeof(uint64_t),
               "has room");

static inline struct prf_output *prf_output_of(const struct prf_binary *binary)
{
    return &((struct prf_state_with_files *)binary->state)->output;
}

static inline bool prf_has_counters(const struct prf_output *output)
{
    return output->module->array[PRF_COUNTER_ARRAY].size != 0;
}

static inline bool prf_has_profile(const struct prf_output *output)
{
    return prf_has_counters(output) || (output->state->writes_when_empty && !output->state->status);
}

/* Whether whole profiles go to a name with %m. Records that match such a pool need no check. */
static inline bool prf_is_ordinary_pool(const struct prf_output *output)
{
    return output->name && output->name->traits.pool && !output->stream.handle &&
           output->live.state == PRF_OFF && !output->options.sparse;
}

#endif
