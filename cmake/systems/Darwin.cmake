libprofile_sources(runtime_sources os posix_file posix_handler posix_lock posix_memory posix_pause
                   posix_process posix_transfer)
libprofile_sources(runtime_sources os darwin without_attributes without_habits without_lineage
                   without_module_path without_paging without_sections)
libprofile_sources(module_sources abi macho_anchor macho_client)
set(runtime_symbol ___llvm_profile_runtime)
