/* The sum of any number of profiles. It is kept function by function and holds no address, so that
 * it does not depend on a profile's version, on its padding, or on which functions it left out. */
#ifndef PRF_TOOL_MERGE_SUM_H
#define PRF_TOOL_MERGE_SUM_H

#include "tool/common/index.h"
#include "tool/merge/raw_file.h"

#include <stdio.h>

struct sum_site {
    struct sum_value {
        uint64_t value; /* a size, the hash of a function's or vtable's name, or zero for none */
        uint64_t count;
        bool met; /* by the profile that is being added */
    } *values;
    size_t count;
};

struct sum_function {
    struct prf_record record; /* its offsets are into the module's areas below */
    size_t first_site;
    size_t namesake;       /* the next function of this name, or NOWHERE */
    size_t met_in, met_at; /* the last route to lead here, and the offset of its counters */
};

/* Where the parts of a profile go in a sum. It serves all profiles with the same records. */
struct sum_route {
    size_t number;                     /* counts from 1 */
    struct prf_records records;        /* a copy */
    size_t *first_sites, block_count;  /* for each block of value data */
    size_t *functions, function_count; /* for each record */
    struct sum_stretch {
        size_t from, to, size;
    } *stretches[PRF_ARRAYS];
    size_t stretch_count[PRF_ARRAYS];
};

struct sum_module {
    struct identity identity;       /* with copies of its own; the names are the last profile's */
    struct buffer names;            /* the first profile's, and then those that it lacked */
    struct sum_function *functions; /* in a correlated module, one stands for them all */
    struct sum_site *sites;
    uint64_t *vtables; /* the hashes of their names */
    size_t function_count, site_count, vtable_count;
    struct index function_named, vtable_named;
    struct buffer array[PRF_ARRAYS];
    struct sum_route route; /* of the last profile */
    bool capped;            /* a counter grew too large for readers */
    bool left_out;          /* by sum_write */
    const char *first_file; /* set by gather */
    size_t lookalike;       /* the next module with the same key, or NOWHERE */
};

/* All zeros is an empty sum. */
struct sum {
    struct sum_module *modules;
    size_t module_count;
    const struct prf_format *newest; /* NULL before the first profile */
    uint64_t variant;
    struct index module_keyed;
    /* llvm-profdata adds up all records of one name and hash. With this set, those with counters of
     * their own stay apart, in link order, and counters that two share are taken once. And
     * profiles with no build id are of one module only if they have the same records. */
    bool keeps_namesakes;
};

enum sum_verdict { SUM_ADDED, SUM_DAMAGED_NAMES, SUM_OTHER_VARIANT, SUM_TEMPORAL };

/* Adds all of the file's profiles, or none. */
enum sum_verdict sum_add(struct sum *sum, const struct raw_file *file);
void sum_free(struct sum *sum);

/* The part of sum_add that follows the counters. `module->route` is the profile's. */
void sum_add_values(struct sum_module *module, const struct prf_profile *profile);

/* Whether `format` can store this kind of counter. */
bool sum_converts_to(const struct sum *sum, const struct prf_format *format);

/* Writes one profile for each module, without what `format` has no room for. */
bool sum_write(const struct sum *sum, const struct prf_format *format, FILE *file);

#endif
