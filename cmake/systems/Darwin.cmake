libprofile_sources(runtime_sources os/posix posix_children posix_file posix_lock
                   posix_memory posix_process posix_signals posix_transfer)
libprofile_sources(runtime_sources os/darwin darwin)
libprofile_sources(runtime_sources os without_linux)
libprofile_sources(module_sources api/object macho_anchor macho_client macho_exit)
set(runtime_symbol ___llvm_profile_runtime)

# Live mode needs the first two to start on pages, and whatever the linker puts after them. The
# driver asks for that, but not with -noprofilelib.
foreach(section cnts bits data names)
    list(APPEND system_link_options -Wl,-sectalign,__DATA,__llvm_prf_${section},0x4000)
endforeach()
