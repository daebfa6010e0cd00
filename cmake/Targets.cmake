# The libraries. src/api/ is linked into every module; the rest is the runtime, which the shared
# library holds once for the whole process.

set(source_dir ${PROJECT_SOURCE_DIR}/src)

function(libprofile_sources result directory)
    list(TRANSFORM ARGN PREPEND ${source_dir}/${directory}/)
    list(TRANSFORM ARGN APPEND .c)
    set(${result} ${${result}} ${ARGN} PARENT_SCOPE)
endfunction()

set(runtime_sources "")
set(module_sources "")
libprofile_sources(runtime_sources support list)
libprofile_sources(runtime_sources format format layout mixture recognise records value_data)
libprofile_sources(runtime_sources counts array value_list values vector)
libprofile_sources(runtime_sources profile addresses binary buffer merge module read record_copy
                   subset write)
libprofile_sources(module_sources api buffer_api default_hint default_version hooks internal_api
                   registration section_api sections)

# Each system adds its files from os/ and abi/, and may change these.
set(runtime_symbol __llvm_profile_runtime)
set(start_option "") # for programs, in place of -u
set(system_runtime_options "") # for all but api/
set(system_link_options "") # for programs
set(system_leaves_out "") # sources
set(system_has_elf_loader OFF)
if(LIBPROFILE_BARE_METAL)
    include(cmake/systems/Generic.cmake)
elseif(APPLE)
    include(cmake/systems/Darwin.cmake)
elseif(WIN32)
    include(cmake/systems/Windows.cmake)
elseif(CMAKE_SYSTEM_NAME STREQUAL "WASI")
    include(cmake/systems/WASI.cmake)
else()
    include(cmake/systems/Linux.cmake)
endif()

if(NOT LIBPROFILE_BARE_METAL)
    libprofile_sources(runtime_sources support text)
    libprofile_sources(runtime_sources format inflate md5)
    libprofile_sources(runtime_sources counts baseline snapshot)
    libprofile_sources(runtime_sources profile external names unload)
    libprofile_sources(runtime_sources process message options process)
    libprofile_sources(runtime_sources file file lock path view)
    libprofile_sources(runtime_sources store append choose grow patch scan seal store)
    libprofile_sources(runtime_sources output actions attempt checkpoint client destination live live_fork
                       live_pages name other_files plain save setup stream targets version)
    libprofile_sources(runtime_sources gcov gcda gcda_file gcov)
    libprofile_sources(module_sources api default_file_name file_api file_name_api gcov_api
                       libc_api optional uninstrumented)
endif()
list(REMOVE_ITEM module_sources ${system_leaves_out})
if(NOT start_option)
    set(start_option -Wl,-u,${runtime_symbol})
endif()

# Most of the runtime spends its time in system calls and page faults, so less code is faster code.
set(cold_sources ${runtime_sources} ${module_sources})
list(FILTER cold_sources EXCLUDE REGEX "/(array|gcda|gcov|hooks|own_memory|records|values|vector)\\.c$")
set_property(SOURCE ${cold_sources} APPEND PROPERTY COMPILE_OPTIONS -Os)
if(CMAKE_C_COMPILER_ID STREQUAL "GNU" AND CMAKE_C_COMPILER_VERSION VERSION_GREATER_EQUAL 12)
    list(FILTER cold_sources INCLUDE REGEX "/src/(api|file|os|output|process|store)/")
    set_property(SOURCE ${cold_sources} APPEND PROPERTY COMPILE_OPTIONS -Oz)
endif()

# Unwind tables would be a fifth of its size. They are needed only where the program's code is
# called: its sink may throw an exception, or cancel its thread.
if(system_has_elf_loader AND NOT LIBPROFILE_SANITIZE AND NOT LIBPROFILE_ALLOW_SANITIZERS)
    set(leaf_sources ${runtime_sources} ${module_sources})
    list(FILTER leaf_sources EXCLUDE REGEX "/(buffer|buffer_api|gcov|gcov_api|write)\\.c$")
    set_property(SOURCE ${leaf_sources} APPEND PROPERTY COMPILE_OPTIONS
                 -fno-asynchronous-unwind-tables -fno-unwind-tables)
endif()

function(libprofile_configure target)
    target_include_directories(${target} PRIVATE ${source_dir} ${PROJECT_SOURCE_DIR}/include)
    set_target_properties(${target} PROPERTIES
        C_STANDARD 11 C_EXTENSIONS OFF C_VISIBILITY_PRESET hidden
        INTERPROCEDURAL_OPTIMIZATION OFF UNITY_BUILD OFF)
    # Our own compiler's name in .comment would be taken for the program's.
    target_compile_options(${target} PRIVATE -fno-ident -ffunction-sections -fdata-sections
        -fno-stack-protector -U_FORTIFY_SOURCE -fno-common
        $<$<C_COMPILER_ID:GNU>:-Wno-prio-ctor-dtor>
        $<$<C_COMPILER_ID:Clang,AppleClang>:-Wno-unknown-warning-option -Wno-prio-ctor-dtor>
        # Against flags that InheritedFlags.cmake cannot see, such as a compiler wrapper's.
        $<$<C_COMPILER_ID:Clang,AppleClang>:-fno-profile-instr-generate -fno-coverage-mapping
                                            -fno-profile-generate -fno-lto>
        # A debug build of the program should not get a slow runtime.
        $<$<NOT:$<CONFIG:MinSizeRel>>:-O2>)
    if(LIBPROFILE_BARE_METAL)
        target_compile_options(${target} PRIVATE -ffreestanding)
    else()
        target_compile_definitions(${target} PRIVATE _GNU_SOURCE _DARWIN_C_SOURCE
                                   _FILE_OFFSET_BITS=64)
        set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
    endif()
    if(LIBPROFILE_NODE_POOL_SIZE)
        target_compile_definitions(${target} PRIVATE
                                   PRF_NODE_POOL_SIZE=${LIBPROFILE_NODE_POOL_SIZE})
    endif()
    if(PROJECT_IS_TOP_LEVEL)
        target_compile_options(${target} PRIVATE -Wall -Wextra -Wconversion -Wshadow
            -Wmissing-prototypes -Wstrict-prototypes $<$<BOOL:${LIBPROFILE_WERROR}>:-Werror>)
    else()
        target_compile_options(${target} PRIVATE -w)
    endif()
    if(WIN32)
        libprofile_configure_for_system(${target})
    endif()
endfunction()

# Everything that a program needs in order to use `target` in place of stock.
function(libprofile_publish target name)
    add_library(libprofile::${name} ALIAS ${target})
    set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
    target_include_directories(${target} SYSTEM INTERFACE
        $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${include_dir}>)
    # As link options these would not pass through a static library in a project that asks for
    # CMake 3.16 or older, and its programs would write nothing.
    set(clang Clang,AppleClang)
    target_link_libraries(${target} INTERFACE ${start_option} ${system_link_options})
    # With clang-cl, CMake runs the linker itself.
    if(NOT MSVC)
        target_link_libraries(${target} INTERFACE
            $<$<OR:$<LINK_LANG_AND_ID:C,${clang}>,$<LINK_LANG_AND_ID:CXX,${clang}>>:-noprofilelib>)
    endif()
endfunction()

set(library_dir ${PROJECT_BINARY_DIR}/lib)

add_library(libprofile_module OBJECT ${module_sources})
add_library(libprofile_start OBJECT ${source_dir}/api/start.c)
add_library(libprofile_static STATIC $<TARGET_OBJECTS:libprofile_start>
            $<TARGET_OBJECTS:libprofile_module> ${runtime_sources})
foreach(target libprofile_module libprofile_start libprofile_static)
    libprofile_configure(${target})
endforeach()
target_compile_options(libprofile_static PRIVATE ${system_runtime_options})
set_target_properties(libprofile_static PROPERTIES
    OUTPUT_NAME profile DEBUG_POSTFIX "" ARCHIVE_OUTPUT_DIRECTORY $<1:${library_dir}>)
libprofile_publish(libprofile_static static)

if(NOT LIBPROFILE_SHARED OR NOT system_has_elf_loader)
    return()
endif()

# libprofile.so is a linker script, as libc.so is. Section bounds belong to one module, so the
# script gives each its start-up and its API, beside the shared runtime.
file(STRINGS ${source_dir}/support/abi.h abi REGEX "define PRF_ABI [0-9]")
string(REGEX MATCH "[0-9]+" abi "${abi}")
set(soname libprofile.so.${abi})
add_library(libprofile_runtime SHARED ${runtime_sources})
libprofile_configure(libprofile_runtime)
target_compile_options(libprofile_runtime PRIVATE ${system_runtime_options})
target_compile_definitions(libprofile_runtime PRIVATE PRF_BUILDING_SHARED)
set_target_properties(libprofile_runtime PROPERTIES
    OUTPUT_NAME profile PREFIX lib SUFFIX .so.${abi} DEBUG_POSTFIX ""
    EXPORT_NAME runtime LIBRARY_OUTPUT_DIRECTORY $<1:${library_dir}>)

add_library(libprofile_nonshared STATIC $<TARGET_OBJECTS:libprofile_module>)
set_target_properties(libprofile_nonshared PROPERTIES
    OUTPUT_NAME profile_nonshared DEBUG_POSTFIX "" EXPORT_NAME nonshared LINKER_LANGUAGE C
    ARCHIVE_OUTPUT_DIRECTORY $<1:${library_dir}>)
target_link_libraries(libprofile_nonshared INTERFACE libprofile_runtime)
add_dependencies(libprofile_nonshared libprofile_start)
add_custom_command(TARGET libprofile_nonshared POST_BUILD COMMAND ${CMAKE_COMMAND} -E copy
                   $<TARGET_OBJECTS:libprofile_start> ${library_dir}/libprofile_start.o)
target_sources(libprofile_nonshared PRIVATE $<TARGET_OBJECTS:libprofile_start>)
file(CONFIGURE OUTPUT ${library_dir}/libprofile.so
     CONTENT "INPUT(libprofile_start.o libprofile_nonshared.a ${soname})\n")

add_library(libprofile_shared INTERFACE)
target_link_libraries(libprofile_shared INTERFACE libprofile_nonshared)
libprofile_publish(libprofile_shared shared)

if(NOT PROJECT_IS_TOP_LEVEL AND NOT LIBPROFILE_INSTALL)
    set_target_properties(libprofile_runtime libprofile_nonshared PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
