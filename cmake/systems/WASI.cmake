libprofile_sources(runtime_sources os/posix posix_file posix_process posix_transfer)
libprofile_sources(runtime_sources os wasi/wasi bare/wasm_memory without_linux without_posix)
libprofile_sources(module_sources api/object wasm_client)
