/* The public calls that name and write the profile file, and the module's exit handlers. */
#include "api/api.h"
#include "output/client.h"

__attribute__((used)) static const char *const other_members[] = {
    &prf_buffer_api, &prf_internal_api, &prf_libc_api, &prf_name_api, &prf_section_api, &prf_hooks};

static const struct prf_module_info *const self = &prf_this_module_info;

__attribute__((constructor(101))) static void before_constructors(void)
{
    if (!prf_this_may_be_uninstrumented || *prf_this_binary.version_word)
        prf_write_even_if_empty(self);
}

static void before_destructors(void *unused)
{
    (void)unused;
    prf_exit(self);
}

/* The lowest priority runs last. Programs use 101 and up. */
PRF_DESTRUCTOR(1, after_destructors)
{
    PRF_AWAIT_DESTRUCTORS((void)0);
    prf_finish(self);
}

int prf_this_register_exit(void)
{
    PRF_IN_DATA static bool registered;
    if (registered)
        return 0;
    registered = true;
    prf_expect_exit(self);
    return PRF_AT_EXIT(before_destructors);
}

int __llvm_profile_register_write_file_atexit(void)
{
    return prf_this_register_exit();
}

void __llvm_profile_initialize_file(void)
{
    prf_start(self);
}

void __llvm_profile_initialize(void)
{
    __llvm_profile_initialize_file();
    __llvm_profile_register_write_file_atexit();
}

int __llvm_profile_write_file(void)
{
    return prf_command(self, PRF_WRITE, NULL, false);
}

int __llvm_profile_dump(void)
{
    return prf_command(self, PRF_DUMP, NULL, false);
}

void __llvm_profile_set_filename(const char *pattern)
{
    prf_command(self, PRF_RENAME, pattern, false);
}

int libprofile_write_all(void)
{
    return prf_command(self, PRF_WRITE, NULL, true);
}

void libprofile_reset_all(void)
{
    prf_command(self, PRF_RESET, NULL, true);
}

int libprofile_checkpoint(const char *path)
{
    return prf_checkpoint(self, path);
}

void __llvm_profile_set_dumped(void)
{
    prf_mark_dumped(&prf_this_binary, true);
}

unsigned lprofProfileDumped(void)
{
    return prf_is_dumped(&prf_this_binary);
}

void lprofSetProfileDumped(unsigned dumped)
{
    prf_mark_dumped(&prf_this_binary, dumped != 0);
}

const char *__llvm_profile_get_path_prefix(void)
{
    return prf_get_path_prefix(self);
}

unsigned __llvm_profile_get_dir_mode(void)
{
    return prf_get_directory_mode(self);
}

void __llvm_profile_set_dir_mode(unsigned mode)
{
    prf_set_directory_mode(self, mode);
}

void __llvm_profile_recursive_mkdir(char *path)
{
    prf_make_directories(self, path);
}

void __llvm_profile_enable_continuous_mode(void)
{
    prf_set_live(self, true);
}

void __llvm_profile_disable_continuous_mode(void)
{
    prf_set_live(self, false);
}

int __llvm_profile_is_continuous_mode_enabled(void)
{
    return prf_is_live(self);
}

void __llvm_profile_set_page_size(unsigned size)
{
    (void)size;
}
