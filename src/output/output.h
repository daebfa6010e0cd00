/* Which file a module's counts go to, and when. The functions are grouped by source file, and each
 * file calls only those above it. */
#ifndef PRF_OUTPUT_H
#define PRF_OUTPUT_H

#include "output/state.h"

/* ---- name.c ---- */

struct prf_pattern_inputs {
    uint32_t process;
    uint64_t signature;
    bool first_of_pool; /* ignore the N of %Nm */
    const char *host;
    const char *temporary_directory; /* empty if unknown */
    struct prf_span build_id;
};

/* Adds the expansion to `name`. Specifiers that we do not know stay as they are. */
struct prf_pattern_traits prf_pattern_expand(const char *pattern,
                                             const struct prf_pattern_inputs *inputs,
                                             struct prf_text *name);

/* NULL is the default, which also takes the place of a pattern that cannot be used. */
void prf_name_set(const struct prf_call *call, struct prf_name *name, const char *pattern,
                  const struct prf_module *module);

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

/* ---- live_fork.c ---- */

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

/* Calls prf_enter, and opens the output the first time. NULL if there is nothing to leave. */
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
