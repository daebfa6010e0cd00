/* The calls that libclang_rt.profile offers. Each acts on the module that makes it, meaning one
 * executable or shared object. Unless noted, an int result is zero for success. */
#ifndef LIBPROFILE_INSTR_PROF_H
#define LIBPROFILE_INSTR_PROF_H

#include <stddef.h>
#include <stdint.h>
#ifdef _WIN32
typedef struct _iobuf FILE; /* as in stdio.h, which a build without the SDK lacks */
#elif __STDC_HOSTED__
#include <stdio.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Files */

/* Saves the counts so far. May be called again, from any thread or a signal handler. */
int __llvm_profile_write_file(void);
/* Saves the counts, then skips every write until the next reset. */
int __llvm_profile_dump(void);
/* Skips them without saving. */
void __llvm_profile_set_dumped(void);
/* Read and set the state that those two enter. Any nonzero value counts as 1. */
unsigned lprofProfileDumped(void);
void lprofSetProfileDumped(unsigned dumped);
/* Copies `pattern`. NULL means default.profraw. A constructor may call this. */
void __llvm_profile_set_filename(const char *pattern);
/* The expanded name, from malloc. The caller frees it. */
const char *__llvm_profile_get_filename(void);
/* The name up to its last slash. Valid until the name changes; not to be freed. */
const char *__llvm_profile_get_path_prefix(void);
#if __STDC_HOSTED__
/* Sends profiles to `file`, which stays the caller's. They are merged if `merge` is nonzero or the
 * name has %m. NULL goes back to the name. */
int __llvm_profile_set_file_object(FILE *file, int merge);
#endif
unsigned __llvm_profile_get_dir_mode(void);
void __llvm_profile_set_dir_mode(unsigned mode);
/* Makes the directories that lead to the file `path`. */
void __llvm_profile_recursive_mkdir(char *path);

/* Start-up, for a program that defines __llvm_profile_runtime and so gets none */

void __llvm_profile_initialize(void);
void __llvm_profile_initialize_file(void);
int __llvm_profile_register_write_file_atexit(void);

/* Live mode */

void __llvm_profile_enable_continuous_mode(void);
void __llvm_profile_disable_continuous_mode(void);
/* Nonzero once live mode is asked for, unless it has failed. */
int __llvm_profile_is_continuous_mode_enabled(void);
/* Ignored: the system is asked. */
void __llvm_profile_set_page_size(unsigned size);

/* Buffers, which need no libc and no alignment */

/* The size of every __llvm_profile_write_buffer. It has spare room for values, and never grows. */
uint64_t __llvm_profile_get_size_for_buffer(void);
int __llvm_profile_write_buffer(char *buffer);
int __llvm_profile_check_compatibility(const char *buffer, uint64_t size);
/* Adds the buffer's counts to the module's. A refused buffer changes nothing. */
int __llvm_profile_merge_from_buffer(const char *buffer, uint64_t size);
void __llvm_profile_reset_counters(void);

/* Sections. A record's layout follows the raw version: see format.h. */

uint64_t __llvm_profile_get_magic(void);
/* The version word that the compiler of this module would write. */
uint64_t __llvm_profile_get_version(void);
const void *__llvm_profile_begin_data(void);
const void *__llvm_profile_end_data(void);
/* The counters in use, without the padding that follows the section. */
char *__llvm_profile_begin_counters(void);
char *__llvm_profile_end_counters(void);
char *__llvm_profile_begin_bitmap(void);
char *__llvm_profile_end_bitmap(void);
const char *__llvm_profile_begin_names(void);
const char *__llvm_profile_end_names(void);
void *__llvm_profile_begin_vnodes(void);
void *__llvm_profile_end_vnodes(void);
const void *__llvm_profile_begin_vtables(void);
const void *__llvm_profile_end_vtables(void);
const char *__llvm_profile_begin_vtabnames(void);
const char *__llvm_profile_end_vtabnames(void);
/* Rounds up, since a linker may drop the last record's tail padding. */
uint64_t __llvm_profile_get_num_data(const void *begin, const void *end);
/* That count up to raw version 7; from version 8, the bytes which so many records fill. */
uint64_t __llvm_profile_get_data_size(const void *begin, const void *end);
uint64_t __llvm_profile_get_num_counters(const char *begin, const char *end);
uint64_t __llvm_profile_get_counters_size(const char *begin, const char *end);
uint64_t __llvm_profile_get_num_bitmap_bytes(const char *begin, const char *end);
uint64_t __llvm_profile_get_name_size(const char *begin, const char *end);
uint64_t __llvm_profile_get_num_vtable(const void *begin, const void *end);
uint64_t __llvm_profile_get_vtable_section_size(const void *begin, const void *end);
uint8_t __llvm_profile_get_num_padding_bytes(uint64_t size);
size_t __llvm_profile_counter_entry_size(void);
const void *__llvm_profile_iterate_data(const void *record);
void *__llvm_get_function_addr(const void *record);
void __llvm_profile_set_num_value_sites(void *record, uint32_t kind, uint16_t count);

/* Value profiles */

void __llvm_profile_instrument_target(uint64_t value, void *record, uint32_t site);
void __llvm_profile_instrument_target_value(uint64_t value, void *record, uint32_t site,
                                            uint64_t count);
/* Sets how many values a site keeps, at most 255. */
void lprofSetMaxValsPerSite(uint32_t limit);

/* Order files (-forder-file-instrumentation, up to clang 20) */

int __llvm_orderfile_write_file(void);
int __llvm_orderfile_dump(void);

/* gcov (--coverage). These reach every loaded module, also those that have libclang_rt.profile. */

void __gcov_dump(void);
void __gcov_reset(void);

#ifdef __cplusplus
}
#endif

#endif
