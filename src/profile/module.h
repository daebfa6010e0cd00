/* A loaded module, and the calls on it that need no file. */
#ifndef PRF_PROFILE_MODULE_H
#define PRF_PROFILE_MODULE_H

#include "counts/counts.h"
#include "counts/values.h"
#include "support/abi.h"

#include <libprofile/libprofile.h>

struct prf_bounds {
    uint8_t *begin, *end;
};

/* Our padding in and after a section that live mode maps. All NULL if live mode is not linked. */
struct prf_page_markers {
    struct prf_bounds gap;     /* the padding that page-aligns the section */
    struct prf_bounds follows; /* padding in sections of ours that may come next */
};

#if __STDC_HOSTED__
enum { PRF_STATE_WORDS = 320 };
#else
enum { PRF_STATE_WORDS = 12 * sizeof(void *) };
#endif

/* What a module tells the runtime about itself. With the shared library the two were built at
 * different times, so a change here needs a new PRF_ABI. */
struct prf_binary {
    uint32_t heads_offset; /* of a record's site pointers; zero turns off the hooks' fast path */
    struct prf_bounds records, counters, bitmap, names, nodes, vtables, vtable_names;
    const struct prf_page_markers *page_markers; /* for the counters and the bitmap */
    const struct prf_bounds *node_pool;
    const void *image;
    const uint64_t *version_word; /* zero unless the compiler gave one */
    const unsigned *llvm_major;   /* zero unless the user gave one */
    void *state;                  /* PRF_STATE_WORDS zeroed words, for the runtime's use */
};

/* One executable or shared object, seen as its profile sections. */
struct prf_module {
    struct prf_records records;
    struct prf_span linked;     /* the records section; `records` may be a corrected copy */
    struct prf_span unpruned;   /* all records, if `records` leaves duplicates out */
    const uint8_t *version_map; /* of the section, if it mixes versions */
    struct prf_block *copies;   /* the memory of the record copies */
    uint64_t variant;
    struct prf_array array[PRF_ARRAYS];
    struct prf_gap absorbed[PRF_ARRAYS]; /* gaps that are now part of their arrays */
    struct prf_span names, vtables, vtable_names, build_id;
    struct prf_span uniform_counters; /* only a GPU's sections have them */
    size_t compiler_nodes_size;       /* of __llvm_prf_vnds, which enters the %m signature */
    struct prf_traits traits;
    bool sampled; /* only its first records have been checked: see prf_recognise_by_sample */
    /* `records` differs from `linked` only in where duplicates have their counters, so stock's
     * profiles of the module have the same layout as ours. */
    bool has_moved_duplicates;
    struct prf_values *values;
};

static inline enum prf_part prf_part_of_array(enum prf_array_kind kind)
{
    return kind == PRF_COUNTER_ARRAY ? PRF_COUNTERS : PRF_BITMAP;
}

/* The format of the record that starts `at` bytes into the section. NULL if the module mixes
 * versions and has no record there. */
static inline const struct prf_format *prf_linked_format(const struct prf_module *module, size_t at)
{
    if (!module->version_map)
        return module->records.format;
    return at < module->linked.size ? prf_format_of(module->version_map[at / PRF_MAP_STEP]) : NULL;
}

static inline bool prf_is_temporal(const struct prf_module *module)
{
    return (module->variant & LIBPROFILE_VARIANT_TEMPORAL) != 0;
}

static inline size_t prf_ids_size(const struct prf_module *module)
{
    return module->build_id.size ? sizeof(uint64_t) + prf_round_up(module->build_id.size, 8) : 0;
}

/* The records to compare with a profile that has `count`. Stock's profiles include duplicates. */
struct prf_records prf_records_like(const struct prf_module *module, size_t count);

/* Sets the records and the count arrays. `module->variant` must be set. */
void prf_module_set_sections(struct prf_module *module, const struct prf_sections *sections,
                             const struct prf_format *format);

/* A module with gaps has two layouts: the ordinary one leaves them out, and live mode's has them.
 * Changes from one to the other, and returns false if they are the same. */
bool prf_module_switch_layout(struct prf_module *module);

/* The header of the module's profile in `format`, without padding. */
void prf_module_describe(const struct prf_module *module, const struct prf_format *format,
                         struct prf_layout *layout);

/* False if `format` has no way to store the module's kind of counters. */
bool prf_module_converts_to(const struct prf_module *module, const struct prf_format *format);

/* How many values stock has room for in this module. */
size_t prf_stock_nodes(const struct prf_module *module);

/* The number that %m expands to. */
uint64_t prf_module_signature(const struct prf_module *module, const struct prf_format *format);

/* How much higher that number is in live mode's layout, which includes the gaps. */
uint64_t prf_signature_of_gaps(const struct prf_module *module);

/* What threads/ must hear of, in a program whose threads count in copies of the counters. */
enum prf_thread_event {
    PRF_COUNTS_NEEDED,    /* the counters are about to be read or cleared */
    PRF_COUNTERS_EXPOSED, /* the program may read or clear them at any time */
    PRF_LEAVING_SLOT,     /* these two come with a call */
    PRF_CALL_ENDS
};
struct prf_call;

/* What the runtime keeps for each module, in `prf_binary.state`. */
struct prf_state {
    struct prf_module module;
    struct prf_values values;
    enum libprofile_status status;
    uint32_t recognised, recognising;
    uint32_t uses;                   /* see prf_begin_use */
    const char *evidence;            /* what decided the version, for messages */
    const struct prf_format *wanted; /* for output; NULL for the module's own */
    uint32_t timestamps;
    /* What __llvm_profile_get_size_for_buffer has allowed for: one more than the number of values,
     * fixed by its first call, and the version at its last. */
    uint32_t buffer_room;
    const struct prf_format *buffer_format;
    bool dumped;            /* nothing is written until a reset */
    bool program_may_write; /* the program has asked where its counters are, and may change them */
    bool reset_needs_lock;  /* a reset must go through output/ */
    bool writes_when_empty;
    bool opened; /* by output/, which holds a use until it closes the module */
#if __STDC_HOSTED__
    void (*tell_threads)(enum prf_thread_event event, const struct prf_call *call); /* or NULL */
#endif
};

static inline void prf_tell_threads(const struct prf_state *state, enum prf_thread_event event,
                                    const struct prf_call *call)
{
#if __STDC_HOSTED__
    if (state->tell_threads)
        state->tell_threads(event, call);
#else
    (void)state, (void)event, (void)call;
#endif
}

_Static_assert(sizeof(struct prf_state) <= PRF_STATE_WORDS * sizeof(uint64_t), "state has room");

static inline struct prf_span prf_span_of(struct prf_bounds bounds)
{
    return (struct prf_span){bounds.begin, (uintptr_t)bounds.end - (uintptr_t)bounds.begin};
}

/* While a use is in progress, unloading does not free the module's record copies. The low bits of
 * `uses` count those in progress, and the high bits all that have begun. */
enum { PRF_USE_BEGUN = 1 << 16 };

static inline struct prf_state *prf_begin_use(const struct prf_binary *binary)
{
    struct prf_state *const state = binary->state;
    if (__STDC_HOSTED__)
        PRF_ADD(&state->uses, PRF_USE_BEGUN + 1);
    return state;
}

static inline void prf_end_use(struct prf_state *const *state)
{
    if (__STDC_HOSTED__)
        PRF_ADD(&(*state)->uses, UINT32_MAX);
}

/* A use that lasts to the end of the block. */
#define PRF_USE(binary)                                                                            \
    __attribute__((cleanup(prf_end_use), unused)) struct prf_state *const in_use =                 \
        prf_begin_use(binary)

/* The binary's state, with the module recognised. After a failure its status says why, and the
 * module is empty. */
struct prf_state *prf_recognise(struct prf_binary *binary);

/* The same, but a large coverage module has only its first records checked. It may then only be
 * compared with a pool, whose records were checked when it was made. Begins a use, which
 * prf_unload_closed ends. */
struct prf_state *prf_recognise_by_sample(struct prf_binary *binary);

/* The version that files and buffers get. */
const struct prf_format *prf_output_format(const struct prf_state *state);

/* Clears the module's counts in memory, and its dumped flag. */
void prf_reset_state(struct prf_state *state);

/* These are weak. output/ replaces them if the program links it. */
const struct prf_format *prf_format_from_file(const struct prf_binary *binary,
                                              prf_version_set candidates);
void prf_reset_with_files(struct prf_binary *binary);
void prf_report_status(struct prf_binary *binary, enum libprofile_status status);

enum prf_fact {
    PRF_FACT_VERSION_WORD,
    PRF_FACT_RECORD_SIZE,
    PRF_FACT_FUNCTION_OFFSET,
    PRF_FACT_SITES_OFFSET,
    PRF_FACT_IDS_SIZE
};

uint64_t prf_fact(struct prf_binary *binary, enum prf_fact fact) PRF_ENTRY(prf_fact);
uint64_t prf_count_records(struct prf_binary *binary, size_t size) PRF_ENTRY(prf_count_records);
uint8_t *prf_array_end(struct prf_binary *binary, enum prf_array_kind kind)
    PRF_ENTRY(prf_array_end);
/* Where the program finds its counts, which live mode may have moved out of their section. */
struct prf_bounds prf_array_bounds(struct prf_binary *binary, enum prf_array_kind kind)
    PRF_ENTRY(prf_array_bounds);
bool prf_is_dumped(const struct prf_binary *binary) PRF_ENTRY(prf_is_dumped);
void prf_mark_dumped(struct prf_binary *binary, bool dumped) PRF_ENTRY(prf_mark_dumped);
enum libprofile_status prf_set_version(struct prf_binary *binary, uint32_t version)
    PRF_ENTRY(prf_set_version);
void prf_reset(struct prf_binary *binary) PRF_ENTRY(prf_reset);
void prf_count_value(uint64_t value, void *record, uint32_t site, uint64_t count,
                     struct prf_binary *binary) PRF_ENTRY(prf_count_value);
void prf_set_value_limit(struct prf_binary *binary, uint32_t limit) PRF_ENTRY(prf_set_value_limit);
void prf_expect_sites(struct prf_binary *binary) PRF_ENTRY(prf_expect_sites);
void prf_stamp(struct prf_binary *binary, void *timestamp) PRF_ENTRY(prf_stamp);
const char *prf_status_text(enum libprofile_status status) PRF_ENTRY(prf_status_text);

/* Sections that a caller names in place of the binary's own. */
struct prf_chosen_sections {
    struct prf_bounds records, counters, bitmap, names, uniform_counters;
};

/* Points `module` at other sections, such as a GPU's. False if their version is unknown. */
bool prf_module_choose(struct prf_module *module, const struct prf_chosen_sections *chosen,
                       uint64_t version_word);

/* Stock's buffer calls: a size that never grows, and a write within it. `chosen` may be NULL. */
uint64_t prf_buffer_freeze_size(struct prf_binary *binary, const struct prf_chosen_sections *chosen)
    PRF_ENTRY(prf_buffer_freeze_size);
enum libprofile_status prf_buffer_write_fixed(struct prf_binary *binary,
                                              const struct prf_chosen_sections *chosen,
                                              void *buffer) PRF_ENTRY(prf_buffer_write_fixed);

enum libprofile_status prf_buffer_write(struct prf_binary *binary, void *buffer, size_t capacity,
                                        size_t *size) PRF_ENTRY(prf_buffer_write);
enum libprofile_status prf_buffer_stream(struct prf_binary *binary, uint32_t version,
                                         libprofile_sink *sink, void *context)
    PRF_ENTRY(prf_buffer_stream);
enum libprofile_status prf_buffer_check(struct prf_binary *binary, const void *buffer,
                                        uint64_t size) PRF_ENTRY(prf_buffer_check);
enum libprofile_status prf_buffer_merge(struct prf_binary *binary, const void *buffer,
                                        uint64_t size) PRF_ENTRY(prf_buffer_merge);

/* Frees a library's memory once output/ has closed it. A destructor cannot tell dlclose from exit,
 * when other threads run on and later destructors may call in. So this frees only what no thread
 * can be reading, and the module stays usable. */
void prf_unload_closed(struct prf_binary *binary);

/* The same from a module's last destructor, unless it is the main program or is still open. */
void prf_unload_library(struct prf_binary *binary) PRF_ENTRY(prf_unload_library);

#endif
