/* The compiler's map from counters to source text, as clang 11 to 23 and rustc store it. It has a
 * list of files for each object, and a record for each function. All of it may be damaged. */
#ifndef PRF_TOOL_MAPPING_MAPPING_H
#define PRF_TOOL_MAPPING_MAPPING_H

#include "tool/binary/binary.h"

struct file_list {
    uint64_t hash;    /* by which records refer to it */
    uint32_t version; /* of the mapping */
    struct prf_span stored;
};

struct function_record {
    uint64_t name_hash, code_hash; /* as in a profile */
    uint64_t list_hash;
    struct prf_span body;
};

/* Both in link order. They point into the binary. */
struct mapping {
    struct file_list *lists;
    struct function_record *records;
    size_t list_count, record_count;
};

/* Functions that return a string give NULL, or words to follow the binary's name. */
extern const char damaged_mapping[];

const char *read_mapping(const struct binary *binary, struct mapping *mapping);
void free_mapping(struct mapping *mapping);

/* Adds the list's paths, each joined to the folder of the compilation. */
const char *read_paths(const struct file_list *list, struct list *paths);

#endif
