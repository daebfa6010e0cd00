libprofile_sources(runtime_sources os without_linux)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^wasm" OR CMAKE_C_COMPILER_TARGET MATCHES "^wasm")
    libprofile_sources(runtime_sources os/bare wasm_memory)
    # Any C code may need memcpy and memset, but few modules have a memcmp.
    libprofile_sources(runtime_sources support own_memory)
    set(system_runtime_options "SHELL:-include \"${source_dir}/os/bare/wasm_memcmp.h\"")
else()
    libprofile_sources(runtime_sources os/bare bare_metal)
endif()
