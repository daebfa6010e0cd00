# The readers of the libprofile command.

find_package(ZLIB REQUIRED)

set(readers ${command_sources})
list(FILTER readers EXCLUDE REGEX "/(host|main)\\.c$")
add_library(libprofile_sanitized_command STATIC ${readers})
libprofile_configure_test(libprofile_sanitized_command)
target_compile_options(libprofile_sanitized_command PRIVATE -fsanitize=fuzzer-no-link)

libprofile_fuzz(sum 30000 16384)
libprofile_fuzz(elf 30000 16384)
libprofile_fuzz(inflate 30000 2048)
libprofile_fuzz(arguments 20000 256)
foreach(name sum elf inflate arguments)
    # The runtime again, since the command's code uses it.
    target_link_libraries(fuzz_${name} PRIVATE libprofile_sanitized_command ${tested_library})
endforeach()
target_sources(fuzz_sum PRIVATE fuzz/abroad.c)
target_link_libraries(fuzz_inflate PRIVATE ZLIB::ZLIB)

# The seed of fuzz_elf: a small instrumented library with the runtime's note.
add_library(elf_seed MODULE ${source_dir}/api/object/elf_anchor.c ${source_dir}/format/value_data.c)
target_include_directories(elf_seed PRIVATE ${source_dir} ${PROJECT_SOURCE_DIR}/include)
target_compile_options(elf_seed PRIVATE -g0 -Os -fprofile-instr-generate -fcoverage-mapping)
target_link_options(elf_seed PRIVATE -nostartfiles LINKER:-z,noseparate-code,-z,norelro)
target_compile_definitions(fuzz_elf PRIVATE "SEED_FILE=\"$<TARGET_FILE:elf_seed>\"")
add_dependencies(fuzz_elf elf_seed)
