/* Hand-built modules, laid out as a compiler and a linker would, and a model of their counts. */
#ifndef TEST_SPECIMEN_H
#define TEST_SPECIMEN_H

#include "facts.h"
#include "profile/module.h"
#include "profile/profile.h"
#include "support.h"

#define IR LIBPROFILE_VARIANT_IR
#define BYTES LIBPROFILE_VARIANT_BYTE_COUNTERS

enum { MAX_FUNCTIONS = 8, MAX_COUNTERS = 40, MAX_BITMAP = 4, MAX_SITES = 9, SYMBOLS = 6 };

/* Specimens of one shape are two loads of one module, at different addresses. */
struct shape {
    uint32_t version;
    uint64_t variant; /* without one there is no version word, only a link-time hint */
    size_t functions;
    uint64_t seed; /* decides each function's size, and the names */
    bool sites, bitmap, vtables;
    bool lazy_heads; /* the compiler left the site pointers to the runtime */
    size_t id_size;
    size_t gap; /* live mode's padding, after the first function */
};

struct specimen_function {
    uint8_t *record, *counters, *bitmap;
    uint32_t counter_count, bitmap_size;
    uint16_t sites[LIBPROFILE_VALUE_KINDS];
    uintptr_t heads[LIBPROFILE_VALUE_KINDS * MAX_SITES];
};

struct specimen {
    struct shape shape;
    struct prf_binary binary;
    struct specimen_function function[MAX_FUNCTIONS];
    struct prf_span build_id;
    struct prf_page_markers page_markers[PRF_ARRAYS];
    struct prf_bounds node_pool;
    uint64_t version_word;
    unsigned llvm_major;
};

/* Counts without addresses: a symbol stands for a function, a size or a place in a vtable. A byte
 * counter is one if it was reached. */
struct counts {
    struct function_counts {
        uint64_t counters[MAX_COUNTERS];
        uint64_t values[LIBPROFILE_VALUE_KINDS][MAX_SITES][SYMBOLS];
        uint64_t bitmap[MAX_BITMAP];
    } of[MAX_FUNCTIONS];
};

/* Everything that a compiler of this version can emit at once. */
struct shape full_shape(uint32_t version);
struct shape random_shape(uint64_t *seed);

struct specimen *specimen_new(struct shape shape);
void specimen_free(struct specimen *specimen);
/* Puts the module back as it was when it was loaded. */
void specimen_restart(struct specimen *specimen);

static inline struct prf_module *module_of(struct specimen *specimen)
{
    return &prf_recognise(&specimen->binary)->module;
}

static inline uint64_t name_hash_of(size_t function)
{
    return UINT64_C(0xFEDCBA9876543210) + function;
}

/* A symbol's value in the load whose names are at `names`. */
uint64_t value_of(uintptr_t names, uint32_t kind, size_t symbol);

/* Calls the value hook. */
void specimen_count(struct specimen *specimen, size_t function, uint32_t kind, uint32_t site,
                    size_t symbol, uint64_t count);

/* Runs one function, or a random few, and adds to `model` what that counted. */
void specimen_call(struct specimen *specimen, size_t function, uint64_t *seed,
                   struct counts *model);
void specimen_run(struct specimen *specimen, uint64_t *seed, struct counts *model);

/* These two return heap memory of exactly the profile's size. */
struct prf_span specimen_write(struct specimen *specimen, uint32_t version);
struct prf_span write_planned(struct prf_write_plan *plan);

/* An independent reader, which gives up at any flaw. Adds the counts of the profile that `bytes`
 * starts with to `counts`, and returns its size. */
size_t read_profile(const struct specimen *specimen, struct prf_span bytes, struct counts *counts);
size_t values_offset(const uint8_t *profile);

bool same_counts(const struct counts *a, const struct counts *b);
/* Whether `bytes` is one profile with exactly these counts. */
bool profile_holds(const struct specimen *specimen, struct prf_span bytes,
                   const struct counts *expected);
bool specimen_holds(struct specimen *specimen, const struct counts *expected);

/* Leaves out what `version` has no place for. */
void narrow_counts(struct counts *counts, uint32_t version);

#endif
