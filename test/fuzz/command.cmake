# The readers of the libprofile command.

find_package(ZLIB REQUIRED)

set(readers ${command_sources})
list(FILTER readers EXCLUDE REGEX "/(host|main)\\.c$")
add_library(libprofile_sanitized_command STATIC ${readers})
libprofile_configure_test(libprofile_sanitized_command)
target_compile_options(libprofile_sanitized_command PRIVATE -fsanitize=fuzzer-no-link)

libprofile_fuzz(sum 30000 16384)
libprofile_fuzz(elf 30000 16384)
libprofile_fuzz(report 20000 16384)
libprofile_fuzz(inflate 30000 2048)
libprofile_fuzz(arguments 20000 256)
libprofile_fuzz(patch 30000 2048)
libprofile_fuzz(test_file 20000 256)
foreach(name test_file sum elf report inflate arguments patch)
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

# The seeds of fuzz_report: one source, as an object and as a program of each format.
set(seed_dir ${CMAKE_CURRENT_BINARY_DIR}/report_seeds)
set(seed_source ${CMAKE_CURRENT_SOURCE_DIR}/fuzz/report_seed.c)
set(compile ${CMAKE_C_COMPILER} -Os -fprofile-instr-generate -fcoverage-mapping -fcoverage-mcdc
            -Qunused-arguments -fno-rtlib-defaultlib ${seed_source})
set(link -nostdlib -noprofilelib -fuse-ld=lld)
file(MAKE_DIRECTORY ${seed_dir})
add_custom_command(OUTPUT ${seed_dir}/archive WORKING_DIRECTORY ${seed_dir} DEPENDS ${seed_source}
    COMMAND ${compile} -c -o elf.o
    COMMAND ${compile} -c -o plain.o --target=s390x-linux-gnu -mllvm -enable-name-compression=false
    COMMAND ${compile} -c -o coff.o --target=x86_64-windows-msvc
    COMMAND ${compile} -c -o macho.o --target=x86_64-apple-macos11
    COMMAND ${compile} -c -o wasm.o --target=wasm32
    COMMAND ${compile} -c -o bitcode.o -flto=thin
    COMMAND ${compile} -c -o wrapped.o -flto --target=x86_64-apple-macos11
    COMMAND ${compile} ${link} -o pe.exe --target=x86_64-windows-msvc
            -Wl,-entry:decide,-subsystem:console,-force:unresolved,-build-id
    COMMAND ${compile} ${link} -o wasm --target=wasm32 -Wl,--no-entry,--export-all,--allow-undefined
    COMMAND ${CMAKE_AR} rcS archive coff.o macho.o VERBATIM)
add_custom_target(report_seeds DEPENDS ${seed_dir}/archive)
target_compile_definitions(fuzz_report PRIVATE "SEED_FOLDER=\"${seed_dir}\"")
add_dependencies(fuzz_report report_seeds)
