/* Reading, merging and writing profiles in memory. */
#ifndef PRF_PROFILE_H
#define PRF_PROFILE_H

#include "profile/module.h"

/* A profile that is being read. It may be damaged, cut short or of another module. */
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

/* Checks the records, names and value data of a profile whose module is not at hand. */
enum libprofile_status prf_profile_check_alone(struct prf_profile *profile);

/* Whether a profile's records `a` equal `b` but for their addresses, as those of one binary do. */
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

/* Stops comparing once the match reaches `enough`. The profile may have any raw version. */
enum prf_match_level prf_profile_match(const struct prf_profile *profile,
                                       const struct prf_module *module,
                                       enum prf_match_level enough);

/* All the checks that must pass before a buffer is merged into `module`. */
enum libprofile_status prf_profile_check_buffer(struct prf_profile *profile, struct prf_span bytes,
                                                const struct prf_module *module);

/* Where one run of a module had its functions and vtables. */
struct prf_load {
    const uint8_t *functions; /* the first record's field */
    uint32_t record_size, count;
    struct prf_span vtables;
};

/* Call targets and vtables are recorded as addresses, which differ from run to run. This translates
 * them between a module and a profile with the same records. To free it, release `moved`. */
struct prf_address_map {
    struct prf_load from, to;
    uintptr_t slide;           /* what most functions moved by */
    uintptr_t lowest, highest; /* among those, in `from` */
    struct prf_span moved;     /* a hash table of the others, such as another module's copies */
    uintptr_t code_begin, code_size; /* a range of `from` that holds the module's code */
    bool same_binary, range_found;
};

void prf_address_map_init(struct prf_address_map *map, const struct prf_module *module,
                          const struct prf_profile *profile, bool to_profile);

/* Translates `*value`. False, and no change, for an address outside the module. */
bool prf_address_map_apply(struct prf_address_map *map, uint32_t kind, uint64_t *value);

/* Adds all counts of a checked profile to the module. */
void prf_merge_into_module(const struct prf_module *module, const struct prf_profile *profile);

/* Adds counters and bitmap to a checked profile. For the values, see prf_value_list_add. */
void prf_merge_into_profile(const struct prf_module *module, const struct prf_array *array,
                            const struct prf_profile *profile);

/* Lists the module's values, as far as `format` has sites for them. False if there is no memory. */
bool prf_value_list_take(struct prf_value_list *list, const struct prf_module *module,
                         const struct prf_format *format);

/* Copies `from` to `to`, with the addresses that the same functions have in `profile`. `to` is all
 * zeros or an earlier copy of `from`. False if there is no memory. */
bool prf_value_list_translate(struct prf_value_list *to, const struct prf_value_list *from,
                              const struct prf_module *module, const struct prf_profile *profile);

/* The number of values that `value_data` has no pair for, but could have within `limit` a site. */
size_t prf_value_list_missing(const struct prf_value_list *list, struct prf_span value_data,
                              size_t limit);

/* Copies `value_data` to `grown`, with an empty pair for each of those. Returns the new size. */
size_t prf_value_list_make_room(const struct prf_value_list *list, struct prf_span value_data,
                                size_t limit, uint8_t *grown);

/* Adds the counts in place. A value without a pair competes for one if its site is full, and is
 * otherwise dropped. */
void prf_value_list_add(const struct prf_value_list *list, struct prf_span value_data,
                        size_t limit);

/* The functions that ran, for sparse profiles. */
struct prf_subset {
    uint32_t *indices; /* of records, ascending */
    size_t count;
    struct prf_span memory;
    struct prf_span guide; /* if set, the record in which each line of counters starts */
};

/* A function's range in a count array. */
static inline struct prf_range prf_range_of(const struct prf_module *module,
                                            const struct prf_record *record,
                                            enum prf_array_kind kind)
{
    if (kind == PRF_BITMAP_ARRAY)
        return (struct prf_range){record->bitmap_at, record->bitmap_size};
    return (struct prf_range){record->counters_at,
                              record->counter_count * prf_counter_size(module->variant)};
}

/* Makes the subset's guide, so that later calls of prf_subset_that_ran need no search. */
void prf_subset_expect_many(struct prf_subset *subset, const struct prf_module *module);

/* Lists the functions that have a count in `array`. False if there are no records or no memory.
 * `subset` is all zeros, or an earlier one of this module. */
bool prf_subset_that_ran(struct prf_subset *subset, const struct prf_module *module,
                         const struct prf_array *array);
void prf_subset_free(struct prf_subset *subset);

/* Whether a checked, sparse profile of this module's has every function of `subset`. */
bool prf_subset_fits(const struct prf_subset *subset, const struct prf_module *module,
                     const struct prf_profile *profile);

/* Merges the counts of `subset` into a profile that it fits. */
void prf_subset_merge_out(const struct prf_subset *subset, const struct prf_module *module,
                          const struct prf_array *array, const struct prf_profile *profile);

/* A module's unpacked names, and a table of them by hash. All zeros until first used. */
struct prf_names {
    struct prf_span text, table;
};

/* The name of the function with this hash. Empty if there is none, or no memory. The first call
 * unpacks all of the module's names. */
struct prf_span prf_name_of(struct prf_names *names, const struct prf_module *module,
                            uint64_t hash);
void prf_names_free(struct prf_names *names);

/* To build a names section, add each name to an empty list. prf_section_end then returns it. */
bool prf_section_add_name(struct prf_list *section, struct prf_span name);
struct prf_span prf_section_end(const struct prf_list *section);

/* Builds a subset's names in `section`. Returns the module's own if that fails or is no smaller. */
struct prf_span prf_trim_names(struct prf_names *names, const struct prf_module *module,
                               const struct prf_subset *subset, struct prf_list *section);

struct prf_sink {
    /* Takes the next `size` bytes, which are zeros if `data` is NULL. False stops the write. */
    bool (*put)(struct prf_sink *sink, const void *data, size_t size);
};

/* A profile that is about to be written. */
struct prf_write_plan {
    const struct prf_module *module;
    const struct prf_format *format;
    const struct prf_array *array;           /* the counts: the module's, or a snapshot's */
    uint32_t sequence;                       /* values first seen after it are left out */
    const struct prf_value_list *value_list; /* if set, these values rather than the module's */
    const struct prf_subset *subset;         /* if set, only these functions */
    struct prf_span names;                   /* the module's, or those of the subset alone */
    size_t page_size, start;                 /* if set, pad for mapping at this place in a file */

    /* Set by prf_lay_out. */
    struct prf_layout layout;
    size_t size;
};

/* A plan for the whole module as it is now. The second form puts no copy on the caller's stack. */
struct prf_write_plan prf_write_plan(const struct prf_module *module,
                                     const struct prf_format *format);
void prf_write_plan_init(struct prf_write_plan *plan, const struct prf_module *module,
                         const struct prf_format *format);

/* Fixes the layout and the size, which the write then keeps to exactly. */
void prf_lay_out(struct prf_write_plan *plan);

bool prf_write(const struct prf_write_plan *plan, struct prf_sink *sink);

/* `memory` has room for the planned size. */
void prf_write_to_memory(const struct prf_write_plan *plan, void *memory);

/* Replaces `module->records` with a copy in its one format, which can be corrected. False if there
 * is no memory. */
bool prf_copy_records(struct prf_module *module);

/* Readers add up a function's records, so counters that two records share would count twice. This
 * leaves them to the first. With no memory, the module stays as it is. */
void prf_unshare_counters(struct prf_module *module);

/* A new value for a field of a profile's records. */
struct prf_correction {
    size_t at; /* in the records */
    uintptr_t value;
};

/* Finds the next duplicate record, from `*index` on, that still shares its counters in `written`,
 * the records of a whole profile of the module. */
bool prf_next_correction(const struct prf_module *module, const struct prf_records *written,
                         size_t *index, struct prf_correction *correction);

/* The functions of other modules that a module is known to call. All zeros is none. */
struct prf_callees {
    struct prf_list records, names;
};

/* The callee id of a function, which is added if it is new. Zero if there is no memory. */
uint64_t prf_callee_id(struct prf_callees *callees, const struct prf_record *record,
                       struct prf_span name);
size_t prf_callee_count(const struct prf_callees *callees);
bool prf_is_callee_id(const struct prf_callees *callees, uint64_t value);
void prf_callees_free(struct prf_callees *callees);

/* Gives a call target's callee id, or zero to leave it as it is. */
typedef uint64_t prf_callee_finder(void *context, uint64_t address);

/* These replace call targets with callee ids, and add up those that become equal at a site. */
void prf_identify_in_module(const struct prf_module *module, prf_callee_finder *find_id,
                            void *context);
void prf_identify_in_list(struct prf_value_list *list, prf_callee_finder *find_id, void *context);

/* Readers can name a call target only by a record in the same profile. So calls into other modules
 * go to a small module that we make up: the callers' and callees' records and names, no counts, and
 * those calls as its values. Its addresses are the same in every run. */
struct prf_external_calls {
    struct prf_module module;
    struct prf_value_list value_list;
    struct prf_list records, names;
};

/* Moves the calls of callee ids from `list`, the module's values in `format`, to `external`, which
 * is all zeros. False, with `list` unchanged, if there are none or there is no memory. */
bool prf_external_calls_make(struct prf_external_calls *external, struct prf_value_list *list,
                             const struct prf_module *module, const struct prf_format *format,
                             struct prf_names *names, const struct prf_callees *callees);
void prf_external_calls_free(struct prf_external_calls *external);

#endif
