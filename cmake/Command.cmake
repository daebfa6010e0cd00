# The libprofile command. It finds its files from its own place, so the build tree is laid out as a
# default installation is: bin/libprofile, lib/libprofile.a and lib/libprofile/.

set(command_sources "")
libprofile_sources(command_sources tool main check/check)
libprofile_sources(command_sources tool/common elf_file files host index libraries
                   names programs support)
libprofile_sources(command_sources tool/merge foreign gather merge raw_file sum sum_values sum_write)
libprofile_sources(command_sources tool/binary archive binary bitcode bitstream coff excerpt inspect
                   macho wasm)
libprofile_sources(command_sources tool/mapping body mapping)
libprofile_sources(command_sources tool/coverage age changed coverage details lines load markers
                   owners pair path_map segments selection source_text sources unmapped vectors)
libprofile_sources(command_sources tool/changes changes diff_names git patch series)
libprofile_sources(command_sources tool/render cobertura demangle html index_page json lcov markdown
                   notes source_page staging styles summary text)
libprofile_sources(command_sources tool/report gate inputs options profdata report tools)
libprofile_sources(command_sources tool/per_test collector drain note test_file)
libprofile_sources(command_sources tool/tests answer places reach tests)
libprofile_sources(command_sources tool/run arguments defaults fold link_inputs link_line linker
                   per_thread pgo_use run shims supervise)
libprofile_sources(command_sources tool/run/rust doctests rustc rustc_line)
libprofile_sources(command_sources tool/threads decode prove)

# Compiles a file of src/tool/render into the command, as a string.
function(libprofile_embed variable file)
    set(file ${source_dir}/tool/render/${file})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    file(READ ${file} bytes HEX)
    string(REGEX REPLACE ".." "0x\\0," bytes "${bytes}")
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/${variable}.c CONTENT
         "#include \"tool/render/html.h\"\nconst unsigned char ${variable}[] = {${bytes}0};\n")
    set(command_sources ${command_sources} ${PROJECT_BINARY_DIR}/${variable}.c PARENT_SCOPE)
endfunction()
libprofile_embed(page_style style.css)
libprofile_embed(page_script script.js)

add_executable(libprofile_command ${command_sources})
libprofile_configure(libprofile_command)
add_executable(libprofile::command ALIAS libprofile_command)
set_target_properties(libprofile_command PROPERTIES OUTPUT_NAME libprofile DEBUG_POSTFIX ""
                      EXPORT_NAME command RUNTIME_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}/bin>)
# As a file, for format/ and profile/: the target would bring in the start-up code as well.
target_link_libraries(libprofile_command PRIVATE $<TARGET_FILE:libprofile_static> -pthread)
add_dependencies(libprofile_command libprofile_static)

# Only one source gets the path, so that a change of layout compiles no other again.
libprofile_installed_path(bin_to_lib "${bin_dir}" "${lib_dir}" "")
set(finder ${command_sources})
list(FILTER finder INCLUDE REGEX "/programs[.]c$")
set_property(SOURCE ${finder} APPEND PROPERTY COMPILE_DEFINITIONS
             "PRF_BIN_TO_LIB=\"${bin_to_lib}\"")
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/bin/.libprofile-build-tree
     CONTENT "The command beside this file uses ../lib, whatever the install folders are.\n")

# The links that stand in for linkers and rustc. `command` is the path from them to the command.
function(libprofile_make_shims directory command)
    file(MAKE_DIRECTORY ${directory}/linkers ${directory}/only_ld ${directory}/rust)
    set(linkers ld ld.bfd ld.gold ld.lld ld.mold ld64.lld lld-link wasm-ld wasm-component-ld)
    # Debian's clang asks for the wasm-ld of its own release.
    foreach(release RANGE 11 30)
        list(APPEND linkers wasm-ld-${release})
    endforeach()
    list(TRANSFORM linkers PREPEND linkers/)
    foreach(shim ${linkers} only_ld/ld rust/rustc)
        file(CREATE_LINK ${command} ${directory}/${shim} SYMBOLIC)
    endforeach()
    # In a folder of its own, so that rustc's search finds no other library there.
    file(CREATE_LINK ../../libprofile.a ${directory}/rust/libprofile.a SYMBOLIC)
endfunction()

set(shim_dir ${library_dir}/libprofile)
libprofile_make_shims(${shim_dir} ../../../bin/libprofile)
file(CONFIGURE OUTPUT ${shim_dir}/nothing.list
     CONTENT "# With -fprofile-list, this instruments no function.\nfun:-\n")

set(objects defaults idle_hooks page_end spool)

# For --per-thread. From glibc 2.34 on, threads and dlsym need no library that a link might lack.
include(CheckCSourceCompiles)
check_c_source_compiles([[
    #include <features.h>
    #if !defined(__x86_64__) || !defined(__LP64__) || !__GLIBC_PREREQ(2, 34)
    #error
    #endif
    int main(void) { return 0; }]] LIBPROFILE_HAS_PER_THREAD)
if(LIBPROFILE_HAS_PER_THREAD)
    list(APPEND objects threads threads_static)
    target_compile_definitions(libprofile_command PRIVATE PRF_HAS_PER_THREAD)
    set(threads_sources "")
    libprofile_sources(threads_sources threads copy patch threads)
    add_library(libprofile_copies STATIC ${threads_sources})
    libprofile_configure(libprofile_copies)
    target_compile_options(libprofile_copies PRIVATE ${system_runtime_options} -fno-sanitize=all
                           -ftls-model=initial-exec)
    set_target_properties(libprofile_copies PROPERTIES OUTPUT_NAME threads PREFIX ""
                          DEBUG_POSTFIX "" ARCHIVE_OUTPUT_DIRECTORY $<1:${shim_dir}>)
    add_dependencies(libprofile_command libprofile_copies)
    set(threads_archive $<TARGET_FILE:libprofile_copies>)
endif()

foreach(object ${objects})
    string(REGEX REPLACE ".*/threads.*" threads/calls source tool/run/linked/${object})
    add_library(libprofile_${object} OBJECT ${source_dir}/${source}.c)
    if(object STREQUAL threads_static)
        target_compile_definitions(libprofile_${object} PRIVATE PRF_STATIC)
    endif()
    libprofile_configure(libprofile_${object})
    target_compile_options(libprofile_${object} PRIVATE -fno-sanitize=all)
    add_custom_command(OUTPUT ${shim_dir}/${object}.o
        COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_OBJECTS:libprofile_${object}>
                ${shim_dir}/${object}.o
        DEPENDS libprofile_${object} $<TARGET_OBJECTS:libprofile_${object}> VERBATIM)
    list(APPEND linked_objects ${shim_dir}/${object}.o)
endforeach()
add_custom_target(libprofile_linked_objects DEPENDS ${linked_objects})
add_dependencies(libprofile_command libprofile_linked_objects)

# Clang loads this, so it takes clang's libc and can have no sanitizer.
set(plugin_sources "")
libprofile_sources(plugin_sources tool/run/plugin driver front_end plugin)
libprofile_sources(plugin_sources tool/run arguments)
libprofile_sources(plugin_sources tool/common files support)
libprofile_sources(plugin_sources support own_memory)
add_library(libprofile_plugin MODULE ${plugin_sources})
libprofile_configure(libprofile_plugin)
target_compile_options(libprofile_plugin PRIVATE -fno-sanitize=all)
target_link_options(libprofile_plugin PRIVATE -nostdlib -fno-sanitize=all LINKER:--gc-sections)
set_target_properties(libprofile_plugin PROPERTIES OUTPUT_NAME libprofile_spare PREFIX ""
                      DEBUG_POSTFIX "" LIBRARY_OUTPUT_DIRECTORY $<1:${shim_dir}>)
add_dependencies(libprofile_command libprofile_plugin)
