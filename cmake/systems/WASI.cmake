libprofile_sources(runtime_sources os posix_file posix_process posix_transfer wasi wasm_memory)
libprofile_sources(runtime_sources os without_attributes without_fork without_habits
                   without_lineage without_locks without_mappings without_module_path
                   without_paging without_sandbox without_sections
                   without_signals)
libprofile_sources(module_sources abi wasm_client)
