/* Reading, merging and writing profiles in memory. */
#ifndef PRF_PROFILE_H
#define PRF_PROFILE_H

#include "profile/module.h"

#include <libprofile/libprofile.h>

/* Reading a profile that may be damaged, cut short or somebody else's. Nothing here writes. */

struct prf_profile {
    struct prf_span bytes; /* from the header to the end of the buffer or file */
    struct prf_layout layout;
    struct prf_records records;
    struct prf_span build_id;
    struct prf_span value_data; /* empty until it has been checked */
};

static inline struct prf_span prf_profile_part(const struct prf_profile *profile,
                                               enum prf_part part)
{
    return (struct prf_span){profile->bytes.data + profile->layout.part[part].at,
                             profile->layout.part[part].size};
}

/* Reads the header, and checks that every part but the value data lies within `bytes`. */
enum libprofile_status prf_profile_open(struct prf_profile *profile, struct prf_span bytes);

/* Checks the value data against `records`, and notes where it lies. They are the profile's own, or
 * the same ones in its module. */
enum libprofile_status prf_profile_check_values(struct prf_profile *profile,
                                                const struct prf_records *records);

/* No run counts to 2^56, and recent readers refuse a whole file for one such counter. */
bool prf_counts_are_possible(struct prf_span counters);
/* The same for a `range` of a profile's counters, which may reach past their end. */
bool prf_profile_counts_are_possible(const struct prf_profile *profile, struct prf_range range);

/* The names that one object adds to a module's. */
struct prf_name_piece {
    struct prf_span stored;
    size_t plain_size;
    bool compressed;
};

/* Takes the next piece, which may be empty, off `names`. False if they are damaged. */
bool prf_take_names(struct prf_span *names, struct prf_name_piece *piece);

/* Checks all that can be checked of a profile whose module is not at hand. */
enum libprofile_status prf_profile_check_alone(struct prf_profile *profile);

/* Records from the very same binary differ only in the addresses that they hold. `a` is a
 * profile's. */
bool prf_records_are_identical(const struct prf_records *a, const struct prf_records *b,
                               bool has_bitmap);

/* How far a profile agrees with a module. Each level includes those before it. */
enum prf_match_level {
    PRF_OTHER_MODE,
    PRF_SAME_MODE,
    PRF_SAME_SIZES,
    PRF_SAME_RECORDS,
    PRF_SAME_MODULE
};

/* Looks no further than it takes to find `enough`. Any raw version may be the module's. */
enum prf_match_level prf_profile_match(const struct prf_profile *profile,
                                       const struct prf_module *module,
                                       enum prf_match_level enough);

/* All the checks that must pass before a buffer is merged into `module`. */
enum libprofile_status prf_profile_check_buffer(struct prf_profile *profile, struct prf_span bytes,
                                                const struct prf_module *module);

/* Call targets and vtables are recorded as addresses, which differ from run to run. This carries
 * them from one load of a module to another. */

/* Where one load of a module had its functions and vtables. */
struct prf_load {
    const uint8_t *functions; /* the first record's field */
    uint32_t record_size, count;
    struct prf_span vtables;
    uintptr_t names;
    struct prf_span build_id;
    uintptr_t code_begin, code_end; /* some of the module, around its code; zero if unknown */
};

struct prf_address_map {
    struct prf_load from, to;
    uintptr_t slide; /* what most functions moved by */
    bool same_binary, range_found;
    uintptr_t lowest, highest; /* among those, before the move */
    struct prf_span
        moved_functions; /* a hash table of the others, such as another module's copies */
};

/* With the records that a profile of that many has. */
struct prf_load prf_load_of_module(const struct prf_module *module, size_t record_count);
struct prf_load prf_load_of_profile(const struct prf_profile *profile);

/* The two loads have the same records. */
void prf_address_map_init(struct prf_address_map *map, struct prf_load from, struct prf_load to);
void prf_address_map_free(struct prf_address_map *map);

/* Moves `*value`. False, and no change, for an address outside the module. */
bool prf_address_map_apply(struct prf_address_map *map, uint32_t kind, uint64_t *value);

/* Adding a module's counts to a profile, or the other way round. The profile has been checked. */

void prf_merge_into_module(const struct prf_module *module, const struct prf_profile *profile);

/* Counters and bitmap only: value data may have to grow, and is the business of tally.h. */
void prf_merge_into_profile(const struct prf_module *module, const struct prf_array *array,
                            const struct prf_profile *profile);

/* Taking a module's values as a list, and adding such a list to a profile's value data. */

/* False when memory runs out. */
bool prf_value_list_take(struct prf_value_list *value_list, const struct prf_module *module,
                         const struct prf_format *format);

/* Prepares the tally for `profile`, which another run wrote, or with NULL for one of our own. */
void prf_value_list_translate(struct prf_value_list *value_list, const struct prf_module *module,
                              const struct prf_profile *profile);

/* The number of values that `value_data` has no pair for, but could have within `limit` a site. */
size_t prf_value_list_missing(const struct prf_value_list *value_list, struct prf_span value_data,
                              size_t limit);

/* Copies `value_data` to `grown`, with an empty pair for each of those. Returns the new size. */
size_t prf_value_list_make_room(const struct prf_value_list *value_list, struct prf_span value_data,
                                size_t limit, uint8_t *grown);

/* Adds the counts in place. A value without a pair competes for one if its site is full, and is
 * otherwise dropped. */
void prf_value_list_add(const struct prf_value_list *value_list, struct prf_span value_data,
                        size_t limit);

/* The functions that ran, for sparse profiles. */

struct prf_subset {
    uint32_t *indices; /* of records, ascending */
    size_t count;
    struct prf_span memory;
    struct prf_span guide; /* if set, the record in which each line of counters starts */
};

/* A function's share of an area. */
static inline struct prf_range prf_range_of(const struct prf_module *module,
                                            const struct prf_record *record,
                                            enum prf_array_kind kind)
{
    if (kind == PRF_BITMAP_ARRAY)
        return (struct prf_range){record->bitmap_at, record->bitmap_size};
    return (struct prf_range){record->counters_at,
                              record->counter_count * prf_counter_size(module->variant)};
}

/* Reads all records once, so that many subsets can be listed without a search. */
void prf_subset_expect_many(struct prf_subset *subset, const struct prf_module *module);

/* Lists the functions that have a count in `array`. False if there is no list to be had. The subset
 * is all zeros, or an earlier one of this module. */
bool prf_subset_that_ran(struct prf_subset *subset, const struct prf_module *module,
                         const struct prf_array *array);
void prf_subset_free(struct prf_subset *subset);

/* Whether a checked, sparse profile of this module's has every function of `subset`. */
bool prf_subset_fits(const struct prf_subset *subset, const struct prf_module *module,
                     const struct prf_profile *profile);

/* Merges the counts of `subset` into a profile that it fits. */
void prf_subset_merge_out(const struct prf_subset *subset, const struct prf_module *module,
                          const struct prf_array *array, const struct prf_profile *profile);

/* A module's names one by one, for profiles that hold only a few of its functions. */

/* All zeros is an index that is yet to be made. */
struct prf_names {
    struct prf_span text, table;
};

/* The name of the function with this hash. Empty if there is none, or no memory. The first call
 * unpacks all of the module's names. */
struct prf_span prf_name_of(struct prf_names *names, const struct prf_module *module,
                            uint64_t hash);
void prf_names_free(struct prf_names *names);

/* Builds a names section in an empty list: each name in turn, and then the end, which gives it. */
bool prf_section_add_name(struct prf_list *section, struct prf_span name);
struct prf_span prf_section_end(const struct prf_list *section);

/* The section for a subset, in `section`; or else, which is never wrong, the module's own. */
struct prf_span prf_trim_names(struct prf_names *names, const struct prf_module *module,
                               const struct prf_subset *subset, struct prf_list *section);

/* The one writer, for every sink and every raw version. */

struct prf_sink {
    /* Takes the next `size` bytes, which are zeros if `data` is NULL. False stops the write. */
    bool (*put)(struct prf_sink *sink, const void *data, size_t size);
};

/* A profile that is about to be written. */
struct prf_write_plan {
    const struct prf_module *module;
    const struct prf_format *format;
    const struct prf_array *array;           /* the counts: the module's own areas, or stand-ins */
    uint32_t sequence;                       /* values first seen after it are left out */
    const struct prf_value_list *value_list; /* if set, these values rather than the module's */
    const struct prf_subset *subset;         /* if set, only these functions */
    struct prf_span names;                   /* the module's, or those of the subset alone */
    size_t page_size, start;                 /* if set, pad for mapping at this place in a file */

    /* Set by prf_lay_out. */
    struct prf_layout layout;
    size_t size;
};

/* A draft of the whole module as it is now. */
struct prf_write_plan prf_write_plan(const struct prf_module *module,
                                     const struct prf_format *format);

/* The same, for a draft that is not on the stack. */
void prf_write_plan_init(struct prf_write_plan *plan, const struct prf_module *module,
                         const struct prf_format *format);

/* Fixes the layout and the size, which the write then keeps to exactly. */
void prf_lay_out(struct prf_write_plan *plan);

bool prf_write(const struct prf_write_plan *plan, struct prf_sink *sink);

/* `memory` has room for the planned size. */
void prf_write_to_memory(const struct prf_write_plan *plan, void *memory);

/* A few modules' records cannot go to a profile as they were linked. Such a module gets a table of
 * them in allocated memory, which all other code reads in their place. */

/* Makes the table, in the format that the module has been given. False if there is no memory. */
bool prf_copy_records(struct prf_module *module);

/* Readers add up the records of a function, so counters that two of them share would count twice.
 * This leaves them to one. With no memory, the module stays as it is. */
void prf_unshare_counters(struct prf_module *module);

/* A new value for a field of a profile's records. */
struct prf_correction {
    size_t at; /* in the records */
    uintptr_t value;
};

/* Finds the next repeat, from record `*index` on, that still shares its counters in `written`, the
 * records of a whole profile of the module. */
bool prf_next_correction(const struct prf_module *module, const struct prf_records *written,
                         size_t *index, struct prf_correction *correction);

/* Readers name a call target only by a record of the same profile. So calls into other modules go
 * to an annex: a small module of our own making, with the callers' and the callees' records and
 * names, no counts, and those calls as its values. Its addresses are the same in every run. */

/* The functions of other modules that a module is known to call. All zeros is none. */
struct prf_callees {
    struct prf_list records, names;
};

/* The token of a function, which is added if it is new. Zero if there is no memory. */
uint64_t prf_callee_id(struct prf_callees *callees, const struct prf_record *record,
                       struct prf_span name);
size_t prf_callee_count(const struct prf_callees *callees);
bool prf_is_callee_id(const struct prf_callees *callees, uint64_t value);
void prf_callees_free(struct prf_callees *callees);

/* Gives a call target's token, or zero to leave it as it is. */
typedef uint64_t prf_callee_finder(void *context, uint64_t address);

/* These put tokens in place of call targets, adding up those that then are equal at a site. */
void prf_identify_in_module(const struct prf_module *module, prf_callee_finder *callee_id_of,
                            void *context);
void prf_identify_in_list(struct prf_value_list *value_list, prf_callee_finder *callee_id_of,
                          void *context);

struct prf_external_calls {
    struct prf_module module;
    struct prf_value_list value_list;
    struct prf_list records, names;
};

/* Moves the calls of tokens from `value_list`, which is the module's for `format`, to an annex that
 * is all zeros. False, with the tally as it was, if there are none or there is no memory. */
bool prf_external_calls_make(struct prf_external_calls *external, struct prf_value_list *value_list,
                             const struct prf_module *module, const struct prf_format *format,
                             struct prf_names *names, const struct prf_callees *callees);
void prf_external_calls_free(struct prf_external_calls *external);

/* What a module has counted since its last checkpoint. Its counters are only ever read. */

/* All zeros is an interval that began at start-up. The memory is kept from one to the next, since
 * fresh pages would cost a checkpoint more than all else. */
struct prf_interval {
    struct prf_span memory; /* the counters at its start, the news, their chunks, and sums */
    struct prf_subset functions;
    struct prf_value_list values_at_start, values_now;

    /* Set by prf_interval_measure. */
    struct prf_array difference[PRF_ARRAYS];
    struct prf_value_list new_values;
    bool ran;
};

/* Why the module's counts cannot be told apart by interval, or NULL. */
const char *prf_interval_obstacle(const struct prf_module *module);

/* False if there is no memory. If `program_may_write`, a counter that has gone back was cleared. */
bool prf_interval_measure(struct prf_interval *interval, const struct prf_module *module,
                          const struct prf_format *format, bool program_may_write);

/* Starts the next one at the moment of the last measure. */
void prf_interval_advance(struct prf_interval *interval);

/* For counters whose gap is about to become part of them. False if there is no memory. */
bool prf_interval_spread(struct prf_interval *interval, const struct prf_array *counters);

/* Starts it again from counters of zero. */
void prf_interval_free(struct prf_interval *interval);

#endif
