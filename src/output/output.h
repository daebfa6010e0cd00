/* Which file a module's counts go to, and when. The functions are grouped by source file, and each
 * file calls only those above it. A module's state is used under the process's lock. */
#ifndef PRF_OUTPUT_H
#define PRF_OUTPUT_H

#include "output/client.h"
#include "store/store.h"

/* ---- name.c ---- */

struct prf_pattern_inputs {
    uint32_t process;
    uint64_t signature;
    bool first_of_pool; /* ignore the N of %Nm */
    const char *host;
    const char *temporary_directory; /* empty if unknown */
    struct prf_span build_id;
};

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

/* Adds the expansion to `name`. Specifiers that we do not know stay as they are. */
struct prf_pattern_traits prf_pattern_expand(const char *pattern,
                                             const struct prf_pattern_inputs *inputs,
                                             struct prf_text *name);

struct prf_name {
    struct prf_pattern_traits traits;
    struct prf_file_id directory_id;
    const char *pattern, *temporary_directory, *host;
    const char *directory;   /* what a relative name is relative to; otherwise empty */
    struct prf_span strings; /* holds those four */
    uint64_t set_in;         /* the number of the call that set it */
};

/* NULL is the default, which also takes the place of a pattern that cannot be used. */
void prf_name_set(const struct prf_call *call, struct prf_name *name, const char *pattern,
                  const struct prf_module *module);

/* Hashes of an expanded name, the same whatever the working directory and the path's spelling. */
struct prf_name_keys {
    uint64_t here;       /* in this process */
    uint64_t everywhere; /* but for the process id and the module's layout */
};

/* Makes `path` the file that this process writes under the name now. */
struct prf_name_keys prf_name_expand(const struct prf_call *call, const struct prf_name *name,
                                     const struct prf_module *module,
                                     const struct prf_format *format, bool live,
                                     struct prf_path *path);

/* ---- plain.c ---- */

/* Call this whenever a module gets a name. Sets __LLVM_PROFILE_RT_INIT_ONCE if it is missing and
 * `may_set`. True if a new run begins. `programs_own` is NULL unless environ is out of date. */
bool prf_begin_run(const struct prf_call *call, bool may_set, prf_getenv *programs_own);

/* Opens or makes the file, write-only if reading is forbidden. */
struct prf_reply prf_open_plain(const struct prf_call *call, struct prf_path *path,
                                unsigned directory_mode, struct prf_opened *opened);

/* Makes or empties the file, and removes its siblings. One that a process is counting in is left as
 * it is. `found` describes it if it exists. True if the file is a new one. Any failure is left for
 * a save to meet and report. */
bool prf_empty_plain(const struct prf_call *call, struct prf_path *path,
                     const struct prf_file_info *found, unsigned directory_mode);

/* For keep=1: finds the number to put in the name so that it leads to no earlier run's counts. Zero
 * stands for the name as it is. True if the file is a new one. */
bool prf_choose_unused(const struct prf_call *call, struct prf_path *path, unsigned directory_mode,
                       uint64_t *number);

/* For a file that we made under a name which the program has since changed. */
void prf_remove_if_empty(const struct prf_call *call, struct prf_path *path);

/* ---- A module's state ---- */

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

/* ---- version.c ---- */

/* The version to write. The first time, says what it cannot hold. */
const struct prf_format *prf_file_format(struct prf_output *output);

/* The module's own file, for messages. */
const char *prf_module_name(const struct prf_output *output);

/* ---- destination.c ---- */

/* Makes `pattern` the name, or with NULL the default. */
void prf_rename(const struct prf_call *call, struct prf_output *output, const char *pattern);

/* Takes the name from the environment or the compiler. */
void prf_name_from_outside(const struct prf_call *call, struct prf_output *output);

/* The FILE's destination, or that of the name as it expands now. Either way it becomes the first
 * of the list, and `path` becomes the name's file. */
struct prf_destination *prf_current_destination(const struct prf_call *call,
                                                struct prf_output *output, struct prf_path *path);

/* Makes `path` the file that has, or will have, the counts that go to the name. Returns it. */
struct prf_path *prf_current_path(const struct prf_call *call, struct prf_output *output,
                                  struct prf_path *path);

/* Gets the current destination, whose file is `path`, ready: it is emptied if it is the first of a
 * run. Under keep=1, `path` may get a number. */
void prf_prepare_destination(const struct prf_call *call, struct prf_output *output,
                             struct prf_path *path);

/* For a destination that the program has left, whose name was `name`: removes its file if we made
 * it and it is empty, and limits the memory of idle destinations. */
void prf_leave_destination(const struct prf_call *call, struct prf_output *output,
                           struct prf_destination *destination, const struct prf_name *name);

void prf_forget_baselines(struct prf_output *output);
void prf_free_destinations(const struct prf_call *call, struct prf_output *output);

/* ---- attempt.c ---- */

struct prf_attempt {
    const struct prf_call *call;
    struct prf_output *output;
    struct prf_span scratch;
    bool claims, exiting;
    bool after_exit_save; /* the save before the destructors succeeded */

    uint32_t count;
    uint64_t sibling;
    const char *name;              /* for messages */
    struct prf_path *first, *path; /* the name's own file, and the one being tried */
    struct prf_opened opened;
    bool is_open, append_only, unlocked;
    bool history_changed; /* on meeting this file, so that a difference must be taken anew */
    enum prf_reason first_refusal;
    struct prf_placement placement;
    struct prf_outcome outcome;
};

/* The attempt lies in `scratch`, and has the rest of it. */
struct prf_attempt *prf_attempt_begin(const struct prf_call *call, struct prf_output *output,
                                      struct prf_path *path, struct prf_span scratch);

/* Closes the last file, and opens the one that its outcome calls for. False when there is none. */
bool prf_attempt_next(struct prf_attempt *attempt);

/* Stores the counts in the open file, and if that succeeds notes where they went. If `clear_after`
 * is set, those arrays are cleared in the same step. */
bool prf_attempt_store(struct prf_attempt *attempt, const struct prf_counts *counts,
                       const struct prf_array *clear_after);

/* Tells of a chroot, after which a live file that is missing from its path has not been removed. */
struct prf_file_id prf_root_directory(void);

/* ---- targets.c ---- */

/* Comes with PRF_IDENTIFY. The module with a function at `address` fills in `name` and `record`. */
struct prf_identity {
    uint64_t address, variant;
    struct prf_span name;
    struct prf_record record; /* without its addresses */
};

static inline bool prf_names_targets(const struct prf_output *output)
{
    return output->options.whole_process && output->module->traits.has_sites &&
           !prf_is_temporal(output->module);
}

void prf_identify(struct prf_output *output, struct prf_identity *identity);

/* Moves the calls into other modules from `values` to `external`. False if there are none. */
bool prf_split_external_calls(const struct prf_call *call, struct prf_output *output,
                              struct prf_value_list *values, struct prf_external_calls *external);

/* Replaces call targets in `leaving` by callee ids, before dlclose makes their addresses stale. */
void prf_keep_targets_in(const struct prf_call *call, struct prf_output *output,
                         struct prf_listed_module *leaving);

/* Each different set of external calls adds a profile. True once those have 64 MiB. */
bool prf_external_calls_over_limit(const struct prf_attempt *attempt);

/* Stores them after the module's own profile, or for a pool in a file beside it, since stock cuts a
 * pool after its first profile. A failure becomes the error of the attempt's outcome. */
void prf_store_external_calls(struct prf_attempt *attempt,
                              const struct prf_external_calls *external);

/* ---- stream.c ---- */

/* Sends the counts, then the external calls unless they are NULL, and sets the outcome. */
void prf_send_to_stream(struct prf_attempt *attempt, const struct prf_counts *counts,
                        const struct prf_external_calls *external);

/* ---- save.c ---- */

enum prf_save_reason {
    PRF_SNAPSHOT,
    /* Exit comes in two steps. The first is when stock writes, in case a destructor never returns.
     * The second adds what the destructors counted, if anything. */
    PRF_BEFORE_DESTRUCTORS,
    PRF_AFTER_DESTRUCTORS
};

/* Reports its own errors. PRF_AGAIN if all of the module's records must be checked first, its slot
 * is lost, or the directory of a relative name is out of reach. */
struct prf_outcome prf_save(const struct prf_call *call, struct prf_output *output,
                            enum prf_save_reason when);

/* ---- live_pages.c ---- */

/* The first makes a packed copy of `slot` the baseline, where there is none. The second unpacks it
 * so that it can be changed, or makes an empty one. Both return false if there is no memory. */
bool prf_slot_baseline_take(struct prf_output *output, const struct prf_array *slot,
                            struct prf_span scratch);
bool prf_slot_baseline_unpack(struct prf_output *output);

void prf_slot_baseline_drop(struct prf_output *output);

/* Sets `output->live.pages`. Returns NULL, or why the counters cannot be mapped. */
const char *prf_find_live_pages(struct prf_output *output);

/* Whether the module has this array, and the live file's raw version has a place for it. */
bool prf_is_mapped(const struct prf_output *output, enum prf_array_kind kind);

/* Maps the slot that an attempt has claimed. On failure, the module has `own` in private memory. */
int prf_map_live_pages(const struct prf_attempt *attempt, const struct prf_snapshot *own);

/* Puts private memory holding `own` in the slot's place. */
void prf_unmap_live_pages(struct prf_output *output, const struct prf_snapshot *own,
                          struct prf_span scratch);

/* Code that was built without relocation counts in the section even when a bias leads the rest
 * elsewhere. This moves its counts over. */
void prf_gather_unbiased(const struct prf_output *output);

/* The same, and those in the threads' copies too. Call it before reading the counters. */
void prf_gather_counts(const struct prf_output *output);

/* ---- live.c ---- */

/* Moves the counts into the current destination, or says once why not. */
void prf_live_attach(const struct prf_call *call, struct prf_output *output);

enum prf_leave_reason {
    PRF_LEAVING,   /* the destination keeps what had been saved */
    PRF_FILE_GONE, /* so does the file, wherever it is now, but the destination has nothing */
    PRF_SLOT_GONE  /* the file has something else there, and is not to be touched */
};

/* False, with a warning, if there is no memory to move them. */
bool prf_live_can_leave(const struct prf_output *output);

/* Moves the counts back to private memory, and gives up the slot. */
void prf_live_detach(const struct prf_call *call, struct prf_output *output,
                     enum prf_leave_reason reason);

/* If the program has cleared the counters itself, puts back in the file what that took out. */
void prf_live_notice_clearing(const struct prf_call *call, struct prf_output *output);

/* Call this before a save. False if the live file has been removed or renamed. */
bool prf_live_check(const struct prf_call *call, struct prf_output *output);

/* Zeroes the slot. What was saved in it, by us or by earlier runs, stays in the file. False, with a
 * warning, if there is no memory to tell that from the rest. */
bool prf_live_reset(const struct prf_call *call, struct prf_output *output);

/* Claims and maps a slot of the current destination, and adds `own` to it. With NULL that is what
 * the module has counted. The attempt is good until the scratch is used again. */
const struct prf_attempt *prf_claim_slot(const struct prf_call *call, struct prf_output *output,
                                         struct prf_snapshot *own);

void prf_warn_of_sharing(struct prf_output *output);
void prf_live_close(const struct prf_call *call, struct prf_output *output);

/* live_fork.c */

/* In the parent, just before a fork. */
void prf_live_forking(const struct prf_call *call, struct prf_output *output);

/* In the child: moves to a slot of its own, or else to private memory. */
void prf_live_forked(const struct prf_call *call, struct prf_output *output);

void prf_forget_inherited(struct prf_live *live);

/* ---- checkpoint.c ---- */

/* Comes with PRF_CHECKPOINT, once for each step. No interval ends until the file is whole. */
struct prf_checkpoint {
    uint32_t step, version; /* the newest raw version that a module writes */
    int descriptor, error;
    uint64_t size;                 /* of the file so far */
    const char *obstacle, *module; /* why there can be no checkpoint, and whose fault that is */
};

/* Returns 0, or -1 after saying why. */
int prf_make_checkpoint(const struct prf_call *call, struct prf_output *output, const char *path);

/* Does one module's share of the current step. */
void prf_checkpoint_step(const struct prf_call *call, struct prf_output *output,
                         struct prf_checkpoint *checkpoint);

/* ---- setup.c ---- */

/* Adds the output to the process's list of modules, where it does what `act` does. */
void prf_open_output(struct prf_process *process, const struct prf_module_info *info,
                     prf_actor *act);

/* Whether any option is given. Opening may then print a message or set a signal handler. */
bool prf_has_options(const struct prf_process *process, const struct prf_module_info *info);

/* Reads the environment. The program's constructors may change it, so start-up does this again. */
void prf_configure(struct prf_process *process, struct prf_output *output);

void prf_close_output(const struct prf_call *call, struct prf_output *output);

/* ---- actions.c ---- */

/* Calls prf_enter, and opens the output the first time. After NULL, do not call
 * prf_leave_output. */
struct prf_output *prf_enter_output(const struct prf_module_info *info, struct prf_entry *entry,
                                    enum prf_purpose purpose);
void prf_leave_output(struct prf_output *output, const struct prf_entry *entry);

/* Runs the statement that follows with `output` entered in `call`, if it can be. */
#define PRF_WITH_OUTPUT(info, purpose)                                                             \
    struct prf_entry entry;                                                                        \
    const struct prf_call *const call __attribute__((unused)) = &entry.call;                       \
    for (struct prf_output *output = prf_enter_output(info, &entry, purpose); output;              \
         prf_leave_output(output, &entry), output = NULL)

/* Opens the output from the module's first constructor. */
void prf_open_output_early(const struct prf_module_info *info);

/* Makes the current destination ready: emptied if it is a new run's, and live if that is wanted.
 * `old_name` is the name that was in use until now, if any. */
void prf_prepare_output(const struct prf_call *call, struct prf_output *output,
                        const struct prf_name *old_name);

/* Calls prf_save, and again after dealing with any PRF_AGAIN. Returns 0, or -1 after saying why. */
int prf_save_module(const struct prf_call *call, struct prf_output *output,
                    enum prf_save_reason when, bool dumps);

/* Whether the destructors have counted nothing, so that the second step of exit has no work. */
bool prf_is_unchanged_since_exit(const struct prf_output *output);

int prf_perform(const struct prf_call *call, struct prf_output *output, struct prf_order order);

#endif
