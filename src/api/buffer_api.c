/* The public calls that write or merge a profile in memory. They need no files and no libc. */
#include "api/api.h"

const char prf_buffer_api = 0; /* start-up refers to this, so that the linker takes the file */

static struct prf_binary *const self = &prf_this_binary;

uint64_t __llvm_profile_get_size_for_buffer(void)
{
    return prf_buffer_freeze_size(self, NULL);
}

int __llvm_profile_write_buffer(char *buffer)
{
    return prf_buffer_write_fixed(self, NULL, buffer) ? -1 : 0;
}

int __llvm_profile_check_compatibility(const char *buffer, uint64_t size)
{
    const enum libprofile_status status = prf_buffer_check(self, buffer, size);
    return status != LIBPROFILE_OK && status != LIBPROFILE_TEMPORAL;
}

int __llvm_profile_merge_from_buffer(const char *buffer, uint64_t size)
{
    return prf_buffer_merge(self, buffer, size) != LIBPROFILE_OK;
}

void __llvm_profile_reset_counters(void)
{
    prf_reset(self);
}

int libprofile_is_instrumented(void)
{
    return prf_array_end(self, PRF_COUNTER_ARRAY) != self->counters.begin;
}

enum libprofile_status libprofile_set_raw_version(uint32_t raw_version)
{
    return prf_set_version(self, raw_version);
}

enum libprofile_status libprofile_stream(uint32_t raw_version, libprofile_sink *sink, void *context)
{
    return prf_buffer_stream(self, raw_version, sink, context);
}

enum libprofile_status libprofile_write_buffer(void *buffer, size_t capacity, size_t *size)
{
    return prf_buffer_write(self, buffer, capacity, size);
}

enum libprofile_status libprofile_check_buffer(const void *buffer, size_t size)
{
    return prf_buffer_check(self, buffer, size);
}

const char *libprofile_status_text(enum libprofile_status status)
{
    return prf_status_text(status);
}
