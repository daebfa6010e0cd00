libprofile_sources(runtime_sources os/posix posix_children posix_file posix_lock
                   posix_memory posix_process posix_signals posix_transfer)
libprofile_sources(runtime_sources os/linux elf_modules elf_notes linux_call linux_file linux_pages
                   linux_process)
libprofile_sources(runtime_sources support own_memory)
libprofile_sources(module_sources api/object elf_anchor elf_client)
set(system_has_elf_loader ON)

# The runtime calls none of the functions that a program may have replaced. Those few that it does
# call are bound at load, since the loader needs more stack than a write.
set(system_runtime_options -fno-builtin -fno-plt
    $<$<C_COMPILER_ID:Clang>:-Wno-unused-command-line-argument>
    "SHELL:-include \"${source_dir}/support/own_memory.h\"")
