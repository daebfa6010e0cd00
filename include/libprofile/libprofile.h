/* libprofile's own calls. All but the *_all calls and checkpoints act on the module that makes
 * them, meaning one executable or shared object, and need no libc. */
#ifndef LIBPROFILE_LIBPROFILE_H
#define LIBPROFILE_LIBPROFILE_H

#include <stddef.h>
#include <stdint.h>

#define LIBPROFILE_VERSION "1.1.0"
#define LIBPROFILE_VERSION_MAJOR 1
#define LIBPROFILE_VERSION_MINOR 1
#define LIBPROFILE_VERSION_PATCH 0

#ifdef __cplusplus
extern "C" {
#endif

enum libprofile_status {
    LIBPROFILE_OK = 0,
    LIBPROFILE_UNKNOWN_VERSION = 1, /* a raw version outside 5 to 11 */
    LIBPROFILE_MIXED_VERSIONS = 2,  /* the objects' raw versions cannot be combined */
    LIBPROFILE_CANNOT_CONVERT = 3,  /* the chosen version cannot hold the module's counters */
    LIBPROFILE_NOT_A_PROFILE = 4,
    LIBPROFILE_TRUNCATED = 5,
    LIBPROFILE_DAMAGED = 6,
    LIBPROFILE_OTHER_MODE = 7,   /* made with another kind of instrumentation */
    LIBPROFILE_OTHER_MODULE = 8, /* made by other code */
    LIBPROFILE_TEMPORAL = 9,     /* compatible, but first-call orders cannot be added up */
    LIBPROFILE_NO_ROOM = 10,
    LIBPROFILE_SINK_FAILED = 11
};

/* A static sentence fragment for a status, such as "the profile is cut short". */
const char *libprofile_status_text(enum libprofile_status status);

/* Nonzero if this module has profile counters. */
int libprofile_is_instrumented(void);

/* Chooses the raw version of later files and buffers. Zero means the compiler's own. */
enum libprofile_status libprofile_set_raw_version(uint32_t raw_version);

/* Takes the next piece of a profile. Returns zero to go on. */
typedef int libprofile_sink(void *context, const void *data, size_t size);

/* Sends a whole profile to `sink`. A `raw_version` of zero means that of files and buffers. */
enum libprofile_status libprofile_stream(uint32_t raw_version, libprofile_sink *sink,
                                         void *context);

/* Stores the profile's size in `*size`, and writes the profile if it fits in `capacity`. */
enum libprofile_status libprofile_write_buffer(void *buffer, size_t capacity, size_t *size);

/* Says whether __llvm_profile_merge_from_buffer would take this buffer, and if not, why. */
enum libprofile_status libprofile_check_buffer(const void *buffer, size_t size);

/* __llvm_profile_write_file for every loaded module. Returns zero if all were written. */
int libprofile_write_all(void);

/* __llvm_profile_reset_counters for every loaded module. */
void libprofile_reset_all(void);

/* Writes what ran in all loaded modules since the last checkpoint, reset or start-up to `path`,
 * replacing that file. NULL only starts the interval. No counter changes. Returns zero, or else
 * says why not and leaves the interval as it is. */
int libprofile_checkpoint(const char *path);

/* A program may define this to give defaults for LIBPROFILE_OPTIONS. It runs before main. */
const char *libprofile_default_options(void);

#ifdef __cplusplus
}
#endif

#endif
