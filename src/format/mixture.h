/* Telling apart the records of a module whose objects have different raw versions. */
#ifndef PRF_FORMAT_MIXTURE_H
#define PRF_FORMAT_MIXTURE_H

#include "format/recognise.h"
#include "format/target.h"

/* A version map has a byte for each step of the records section, which gives the version of the
 * record that starts in it. No record is as short as a step. */
enum { PRF_MAP_STEP = 32 };

static inline size_t prf_version_map_size(size_t section_size)
{
    return section_size / PRF_MAP_STEP + 1;
}

/* Where the first record from `at` on starts. An incremental link leaves zeros between them. */
static inline size_t prf_skip_padding(struct prf_span section, size_t at)
{
    while (PRF_LINKER_PADS && at + sizeof(uint64_t) <= section.size &&
           !prf_load_u64(section.data + at))
        at += sizeof(uint64_t);
    return at;
}

/* The format of the record that starts `at` bytes into the section. */
static inline const struct prf_format *prf_mapped_format(const uint8_t *map, size_t at)
{
    return prf_format_of(map[at / PRF_MAP_STEP]);
}

/* The versions that may be the newest in the module; each can hold all of its records. None unless
 * there is just one way to read them. Fills `map`, which may be NULL. */
prf_version_set prf_tell_apart(const struct prf_sections *sections, uint64_t version_word,
                               uint8_t *map);

/* The record that starts `at` bytes into the section, as a table of one. */
struct prf_records prf_lone_record(const struct prf_sections *sections, size_t at,
                                   const struct prf_format *format);

#endif
