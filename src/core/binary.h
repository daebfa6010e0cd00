/* From a loaded binary's sections to its module, and the calls that need no operating system. */
#ifndef PRF_CORE_BINARY_H
#define PRF_CORE_BINARY_H

#include "core/descriptor.h"
#include "core/module.h"

#include <libprofile/libprofile.h>

struct prf_state {
    struct prf_module module;
    struct prf_values values;
    enum libprofile_status status;
    uint32_t recognised, recognising;
    uint32_t uses;                   /* see prf_begin_use */
    const char *evidence;            /* what settled the version */
    const struct prf_format *wanted; /* for output; NULL for the module's own */
    uint32_t timestamps;
    /* What __llvm_profile_get_size_for_buffer has allowed for: one more than the number of values,
     * fixed by its first call, and the version at its last. */
    uint32_t buffer_room;
    const struct prf_format *buffer_format;
    bool dumped;  /* nothing is written until a reset */
    bool exposed; /* the program has asked where its counters are, and may change them */
    bool steered; /* a reset must go through the file layer */
    bool writes_when_empty;
    bool opened; /* by the file layer, which is one long use */
};

_Static_assert(sizeof(struct prf_state) <= PRF_STATE_WORDS * sizeof(uint64_t), "state has room");

static inline struct prf_span prf_span_of(struct prf_bounds bounds)
{
    return (struct prf_span){bounds.begin, (uintptr_t)bounds.end - (uintptr_t)bounds.begin};
}

/* A use keeps a module's copies of its records from being unloaded. The low bits of `uses` count
 * those in progress, and the high bits all that have begun. */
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

/* The same, but a large coverage module may be left unverified. It is then fit only for being
 * compared with a pool, whose records were verified when the pool was made. This is the file
 * layer's first look, and begins a use that prf_unload_closed ends. */
struct prf_state *prf_glance(struct prf_binary *binary);

/* The version that files and buffers get. */
const struct prf_format *prf_output_format(const struct prf_state *state);

/* Resets the module in memory. */
void prf_reset_state(struct prf_state *state);

/* The file layer replaces these if it is linked. */
const struct prf_format *prf_hosted_format(const struct prf_binary *binary,
                                           prf_version_set candidates);
void prf_hosted_reset(struct prf_binary *binary);
void prf_hosted_report(struct prf_binary *binary, enum libprofile_status status);

enum prf_fact {
    PRF_FACT_VERSION_WORD,
    PRF_FACT_RECORD_SIZE,
    PRF_FACT_FUNCTION_OFFSET,
    PRF_FACT_SITES_OFFSET,
    PRF_FACT_IDS_SIZE
};

uint64_t prf_fact(struct prf_binary *binary, enum prf_fact fact) PRF_ENTRY(prf_fact);
uint64_t prf_count_records(struct prf_binary *binary, size_t size) PRF_ENTRY(prf_count_records);
uint8_t *prf_area_end(struct prf_binary *binary, enum prf_area_kind kind) PRF_ENTRY(prf_area_end);
/* Where the program finds its counts, which live mode may have moved out of their section. */
struct prf_bounds prf_area_bounds(struct prf_binary *binary, enum prf_area_kind kind)
    PRF_ENTRY(prf_area_bounds);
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

#endif
