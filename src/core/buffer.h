/* A binary's profile to and from memory. */
#ifndef PRF_CORE_BUFFER_H
#define PRF_CORE_BUFFER_H

#include "core/binary.h"

/* Sections that a caller names in place of the binary's own. */
struct prf_chosen_sections {
    struct prf_bounds records, counters, bitmap, names, uniform_counters;
};

/* Makes `module` one of other sections, such as a GPU's. False if their version is unknown. */
bool prf_module_choose(struct prf_module *module, const struct prf_chosen_sections *chosen,
                       uint64_t version_word);

/* A size that does not grow, and the write that keeps to it. `chosen` may be NULL. */
uint64_t prf_buffer_promise_size(struct prf_binary *binary,
                                 const struct prf_chosen_sections *chosen)
    PRF_ENTRY(prf_buffer_promise_size);
enum libprofile_status prf_buffer_write_promised(struct prf_binary *binary,
                                                 const struct prf_chosen_sections *chosen,
                                                 void *buffer) PRF_ENTRY(prf_buffer_write_promised);

enum libprofile_status prf_buffer_write(struct prf_binary *binary, void *buffer, size_t capacity,
                                        size_t *size) PRF_ENTRY(prf_buffer_write);
enum libprofile_status prf_buffer_stream(struct prf_binary *binary, uint32_t version,
                                         libprofile_sink *sink, void *context)
    PRF_ENTRY(prf_buffer_stream);
enum libprofile_status prf_buffer_check(struct prf_binary *binary, const void *buffer,
                                        uint64_t size) PRF_ENTRY(prf_buffer_check);
enum libprofile_status prf_buffer_merge(struct prf_binary *binary, const void *buffer,
                                        uint64_t size) PRF_ENTRY(prf_buffer_merge);

#endif
