if(NOT CMAKE_C_COMPILER_ID STREQUAL "Clang" OR NOT CMAKE_SIZEOF_VOID_P EQUAL 8
   OR CMAKE_SYSTEM_PROCESSOR MATCHES "^(ARM|arm|aarch)64")
    message(FATAL_ERROR "On Windows, libprofile needs clang or clang-cl, and x86-64")
endif()
if(MINGW AND CMAKE_C_COMPILER_VERSION VERSION_LESS 16)
    message(FATAL_ERROR "For MinGW, build libprofile with clang 16 or newer. With an older one, "
                        "DLLs may export the runtime, and their programs then lose their counts.")
endif()

libprofile_sources(runtime_sources os/windows windows_file windows_lock windows_mapping
                   windows_memory windows_process windows_text)
libprofile_sources(runtime_sources os without_linux without_posix)
libprofile_sources(runtime_sources support own_memory)
libprofile_sources(module_sources api/object coff_anchor coff_client coff_libc_api coff_sections)
libprofile_sources(system_leaves_out api default_file_name default_hint default_version libc_api
                   optional registration)

if(CMAKE_C_SIMULATE_ID STREQUAL "MSVC")
    # Each instrumented object names stock as a default library. An incremental link pads sections.
    set(system_link_options -nodefaultlib:clang_rt.profile.lib
        -nodefaultlib:clang_rt.profile-x86_64.lib -incremental:no)
    # No later option would allow inlining again.
    string(REPLACE /Ob0 "" CMAKE_C_FLAGS_DEBUG "${CMAKE_C_FLAGS_DEBUG}")
    set(start_option -include:${runtime_symbol})
    if(NOT MSVC)
        list(TRANSFORM system_link_options PREPEND -Wl,)
        string(PREPEND start_option -Wl,)
    endif()
endif()

function(libprofile_configure_for_system target)
    get_target_property(options ${target} COMPILE_OPTIONS)
    list(APPEND options -fno-builtin "-include${source_dir}/os/windows/windows_own_memory.h")
    # Enumerations are signed in this ABI.
    if(CMAKE_C_SIMULATE_ID STREQUAL "MSVC")
        list(APPEND options -Wno-sign-conversion)
    endif()
    if(MSVC)
        # To clang-cl, -Wall means every warning there is.
        string(REGEX REPLACE "(^|[;:])-(f|Wall|include)" "\\1-clang:-\\2" options "${options}")
        list(APPEND options -GS- -Zl)
    endif()
    # One library serves programs of every C runtime.
    set_target_properties(${target} PROPERTIES COMPILE_OPTIONS "${options}" MSVC_RUNTIME_LIBRARY "")
endfunction()
