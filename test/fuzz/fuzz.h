/* Each target makes its own seeds, so there is no corpus to keep. For a longer run, or to replay
 * a crash, start build/test/fuzz_NAME with libFuzzer's usual arguments. */
#ifndef TEST_FUZZ_H
#define TEST_FUZZ_H

#include "../unit/specimen.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The target's: puts a valid input in `space`, and returns its size. */
size_t make_seed(struct prf_span space, uint64_t *seed);

/* Appends as much as fits. Returns the new size. */
size_t add_to_seed(struct prf_span space, size_t size, const void *data, size_t data_size);

/* A seed of `choices` random bytes and then some of `words`. */
size_t make_text_seed(struct prf_span space, uint64_t *seed, size_t choices,
                      const char *const *words, size_t word_count);
char *new_string(const uint8_t *data, size_t size);

/* An input that holds profiles starts with this many bytes of choices. */
enum { CHOICES = 8 };

/* One of a fixed set of modules, in one of two loads, with nothing counted yet. */
struct specimen *chosen_specimen(uint8_t choice, bool other_load);
/* A version that the specimen can be written in; more often than not its own. */
uint32_t chosen_version(const struct specimen *specimen, uint8_t choice);

#endif
