/* Makes the calls that $EARLY names from a constructor, and those that $STEPS names from main.
 * It is not instrumented itself, so a profile holds work() alone. */
#include <fcntl.h>
#include <libprofile/instr_prof.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef OWN_START
int __llvm_profile_runtime;
#endif

void work(void);
int __llvm_write_custom_profile(const char *, const void *, const void *, const char *,
                                const char *, const char *, const char *, const uint64_t *);
int __llvm_write_binary_ids(void *);

#define P(name) __llvm_profile_##name
#define BOUNDS(name) P(begin_##name)(), P(end_##name)()
#define STEP(name, action)                                                                         \
    if (!strcmp(step, name)) {                                                                     \
        action;                                                                                    \
        return;                                                                                    \
    }
#define NUMBER(value) dprintf(1, "%s=%lld\n", step, (long long)(value))

static void show(const char *step, const char *text)
{
    dprintf(1, "%s=%s\n", step, text ? text : "NULL");
}

static FILE *open_file(const char *name)
{
    const int file = name ? open(name, O_RDWR | O_CREAT, 0644) : -1;
    return file < 0 ? NULL : fdopen(file, "r+b");
}

static unsigned mode_of(const char *name)
{
    struct stat status;
    return !name || stat(name, &status) ? 0 : status.st_mode & 0777;
}

/* `text` is what follows "=" in the step, or NULL. */
static void perform(const char *step, char *text)
{
    static _Alignas(8) char buffer[1 << 18];
    static const char zeros[4096];
    static uint64_t size;
    const long n = text ? strtol(text, NULL, 0) : 0;
    STEP("work", for (long i = 0; i < n; i++) work())
    STEP("write_file", NUMBER(P(write_file)()))
    STEP("dump", NUMBER(P(dump)()))
    STEP("set_dumped", P(set_dumped)())
    STEP("is_dumped", NUMBER(lprofProfileDumped()))
    STEP("mark_dumped", lprofSetProfileDumped(n))
    STEP("reset", P(reset_counters)())
    STEP("set_filename", P(set_filename)(text))
    STEP("get_filename", show(step, P(get_filename)()))
    STEP("get_path_prefix", show(step, P(get_path_prefix)()))
    STEP("file", NUMBER(P(set_file_object)(open_file(text), 0)))
    STEP("merging_file", NUMBER(P(set_file_object)(open_file(text), 1)))
    STEP("get_dir_mode", NUMBER(P(get_dir_mode)()))
    STEP("set_dir_mode", P(set_dir_mode)(n))
    STEP("mode_of", NUMBER(mode_of(text)))
    STEP("mkdir", P(recursive_mkdir)(text))
    STEP("initialize", P(initialize)())
    STEP("initialize_file", P(initialize_file)())
    STEP("register", NUMBER(P(register_write_file_atexit)()))
    STEP("enable_live", P(enable_continuous_mode)())
    STEP("disable_live", P(disable_continuous_mode)())
    STEP("is_live", NUMBER(P(is_continuous_mode_enabled)()))
    STEP("set_page_size", P(set_page_size)(n))
    STEP("write_buffer", size = P(get_size_for_buffer)(); NUMBER(P(write_buffer)(buffer)))
    STEP("keep_buffer", NUMBER(write(creat("buffer.profraw", 0644), buffer, size) == (ssize_t)size))
    STEP("check", NUMBER(P(check_compatibility)(buffer, size)))
    STEP("check_empty", NUMBER(P(check_compatibility)(zeros, 0)))
    STEP("check_zeros", NUMBER(P(check_compatibility)(zeros, sizeof zeros)))
    STEP("check_null", NUMBER(P(check_compatibility)(NULL, 0)))
    STEP("merge", NUMBER(P(merge_from_buffer)(buffer, size)))
    STEP("merge_empty", NUMBER(P(merge_from_buffer)(zeros, 0)))
    STEP("merge_null", NUMBER(P(merge_from_buffer)(NULL, 0)))
    STEP("custom", NUMBER(__llvm_write_custom_profile(text, BOUNDS(data), BOUNDS(counters),
                                                      BOUNDS(names), NULL)))
    STEP("custom_empty",
         NUMBER(__llvm_write_custom_profile(text, NULL, NULL, NULL, NULL, NULL, NULL, NULL)))
    STEP("binary_ids", NUMBER(__llvm_write_binary_ids(NULL)))
    STEP("target", P(instrument_target)(1, NULL, 0))
    STEP("target_value", P(instrument_target_value)(1, NULL, 0, n))
    STEP("values_per_site", lprofSetMaxValsPerSite(n))
    STEP("sections", NUMBER(P(get_magic)()); NUMBER(P(get_version)());
         NUMBER(P(get_num_data)(BOUNDS(data))); NUMBER(P(get_num_counters)(BOUNDS(counters)));
         NUMBER(P(get_name_size)(BOUNDS(names))); NUMBER(P(get_num_bitmap_bytes)(BOUNDS(bitmap)));
         NUMBER(P(get_num_vtable)(BOUNDS(vtables))); NUMBER(P(counter_entry_size)()))
    STEP("null_sections", NUMBER(P(get_num_data)(NULL, NULL)); NUMBER(P(get_data_size)(NULL, NULL));
         NUMBER(P(get_num_counters)(NULL, NULL)); NUMBER(P(get_counters_size)(NULL, NULL));
         NUMBER(P(get_name_size)(NULL, NULL)); NUMBER(P(get_num_bitmap_bytes)(NULL, NULL));
         NUMBER(P(get_num_vtable)(NULL, NULL)); NUMBER(P(get_vtable_section_size)(NULL, NULL));
         NUMBER(P(get_num_padding_bytes)(0)))
    STEP("gcov_dump", __gcov_dump())
    STEP("gcov_reset", __gcov_reset())
    _exit(99);
}

static void perform_all(const char *variable)
{
    for (char *rest = getenv(variable), *text; (text = strsep(&rest, " "));) {
        const char *const step = strsep(&text, "=");
        if (*step)
            perform(step, text);
    }
}

__attribute__((constructor)) static void early(void)
{
    umask(022);
    perform_all("EARLY");
}

int main(void)
{
    perform_all("STEPS");
    return 0;
}
