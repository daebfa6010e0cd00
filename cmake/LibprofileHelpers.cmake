# Functions for projects that use libprofile. docs/integration.md describes them.

cmake_policy(PUSH)
cmake_policy(VERSION 3.21)

# Sets `compiler` and `major` to those of the project's clang.
function(_libprofile_find_clang caller)
    foreach(language C CXX)
        if(CMAKE_${language}_COMPILER_ID MATCHES "Clang")
            string(REGEX MATCH "^[0-9]+" major "${CMAKE_${language}_COMPILER_VERSION}")
            if(CMAKE_${language}_COMPILER_ID STREQUAL "AppleClang")
                set(major "") # Apple's numbers are not LLVM's.
            endif()
            set(compiler "${CMAKE_${language}_COMPILER}" PARENT_SCOPE)
            set(major "${major}" PARENT_SCOPE)
            return()
        endif()
    endforeach()
    message(FATAL_ERROR "${caller} needs clang as the C or C++ compiler")
endfunction()

# libprofile_instrument(<target> COVERAGE|PGO [MCDC] [ATOMIC] [SHARED] [PROFILE_FILE <pattern>])
function(libprofile_instrument target)
    cmake_parse_arguments(PARSE_ARGV 1 arg "COVERAGE;PGO;MCDC;ATOMIC;SHARED" "PROFILE_FILE" "")
    if(arg_UNPARSED_ARGUMENTS OR arg_KEYWORDS_MISSING_VALUES OR arg_COVERAGE STREQUAL arg_PGO
       OR (arg_MCDC AND arg_PGO))
        message(FATAL_ERROR "usage: libprofile_instrument(<target> COVERAGE [MCDC] | PGO "
                            "[ATOMIC] [SHARED] [PROFILE_FILE <pattern>])")
    endif()
    _libprofile_find_clang(libprofile_instrument)

    if(arg_COVERAGE)
        set(flags -fprofile-instr-generate -fcoverage-mapping)
        if(arg_PROFILE_FILE)
            set(flags "-fprofile-instr-generate=${arg_PROFILE_FILE}" -fcoverage-mapping)
        endif()
        # Without the hint, a stripped program of these would be taken for a neighbour's.
        if(major MATCHES "^(11|12|18)$")
            list(APPEND flags "SHELL:-include libprofile/hint.h")
        endif()
    else()
        set(flags -fprofile-generate)
        # The driver's flag takes only a directory.
        if(arg_PROFILE_FILE)
            list(APPEND flags "SHELL:-Xclang \"-fprofile-instrument-path=${arg_PROFILE_FILE}\"")
        endif()
    endif()
    if(arg_MCDC)
        list(APPEND flags -fcoverage-mcdc)
    endif()
    if(arg_ATOMIC)
        list(APPEND flags -fprofile-update=atomic)
    endif()
    target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:C,CXX>:${flags}>")

    set(runtime libprofile::static)
    if(arg_SHARED)
        set(runtime libprofile::shared)
    endif()
    # target_link_libraries would force its plain or its keyword form on the caller.
    set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES ${runtime})
    get_target_property(type ${target} TYPE)
    if(type MATCHES "^(STATIC|OBJECT)_LIBRARY$")
        # An export set would demand a runtime of this build that is named outright.
        get_target_property(imported ${runtime} IMPORTED)
        if(NOT imported)
            set(runtime $<TARGET_NAME_IF_EXISTS:${runtime}>)
        endif()
        set_property(TARGET ${target} APPEND PROPERTY
                     INTERFACE_LINK_LIBRARIES $<LINK_ONLY:${runtime}>)
    endif()
    set_property(TARGET ${target} PROPERTY LIBPROFILE_INSTRUMENTED ON)
endfunction()

# The compiled targets of a directory and of those below it, without libprofile's own.
function(_libprofile_list_targets result directory)
    set(found "")
    get_directory_property(targets DIRECTORY "${directory}" BUILDSYSTEM_TARGETS)
    get_directory_property(below DIRECTORY "${directory}" SUBDIRECTORIES)
    if(NOT "libprofile_static" IN_LIST targets)
        foreach(target IN LISTS targets)
            get_target_property(type ${target} TYPE)
            if(NOT type MATCHES "^(UTILITY|INTERFACE_LIBRARY)$")
                list(APPEND found ${target})
            endif()
        endforeach()
        foreach(next IN LISTS below)
            _libprofile_list_targets(more "${next}")
            list(APPEND found ${more})
        endforeach()
    endif()
    set(${result} ${found} PARENT_SCOPE)
endfunction()

# Calls a function at the end of `directory`, with the arguments as they are now.
function(_libprofile_defer directory function)
    list(TRANSFORM ARGN REPLACE "^.+$" "[==[\\0]==]")
    list(JOIN ARGN " " arguments)
    cmake_language(EVAL CODE
        "cmake_language(DEFER DIRECTORY [==[${directory}]==] CALL ${function} ${arguments})")
endfunction()

function(_libprofile_instrument_the_rest)
    _libprofile_list_targets(targets "${CMAKE_CURRENT_SOURCE_DIR}")
    foreach(target IN LISTS targets)
        get_target_property(instrumented ${target} LIBPROFILE_INSTRUMENTED)
        if(NOT instrumented)
            libprofile_instrument(${target} ${ARGN})
        endif()
    endforeach()
endfunction()

# libprofile_instrument_project(COVERAGE|PGO [MCDC] [ATOMIC] [SHARED] [PROFILE_FILE <pattern>])
function(libprofile_instrument_project)
    _libprofile_defer("${CMAKE_CURRENT_SOURCE_DIR}" _libprofile_instrument_the_rest ${ARGN})
endfunction()

# Each llvm-profdata reads one raw version, so a tool of another release will not do.
function(_libprofile_find_tool result name compiler major)
    if(${result})
        return()
    endif()
    execute_process(COMMAND "${compiler}" -print-prog-name=${name} OUTPUT_VARIABLE own
                    OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
    file(REAL_PATH "${compiler}" real_compiler)
    get_filename_component(directory "${real_compiler}" DIRECTORY)
    foreach(candidate "${directory}/${name}" "${own}" ${name}-${major} ${name})
        # llvm-profdata 16 and older know --version only after a command.
        execute_process(COMMAND "${candidate}" show --version OUTPUT_VARIABLE text ERROR_QUIET)
        if(text MATCHES "LLVM version ${major}[.]" OR (text AND NOT major))
            set(${result} "${candidate}" PARENT_SCOPE)
            return()
        endif()
    endforeach()
    message(FATAL_ERROR "There is no ${name} for ${compiler}. Install LLVM ${major}'s tools, "
                        "or set ${result}.")
endfunction()

# The libprofile command, if it was built and can run here.
function(_libprofile_find_command result)
    set(${result} "" PARENT_SCOPE)
    if(TARGET libprofile::command AND NOT CMAKE_CROSSCOMPILING)
        set(${result} $<TARGET_FILE:libprofile::command> PARENT_SCOPE)
    endif()
endfunction()

# Whether the default build leaves the target out, by its own setting or a directory's.
function(_libprofile_is_on_demand result target)
    get_target_property(excluded ${target} EXCLUDE_FROM_ALL)
    get_target_property(directory ${target} SOURCE_DIR)
    while(directory AND excluded MATCHES "^$|NOTFOUND$")
        get_directory_property(excluded DIRECTORY "${directory}" EXCLUDE_FROM_ALL)
        get_directory_property(directory DIRECTORY "${directory}" PARENT_DIRECTORY)
    endwhile()
    set(${result} ${excluded} PARENT_SCOPE)
endfunction()

# Runs once all targets exist. CMake does not tell which of them a test runs, so the report depends
# on all that the default build has; the script finds out about the others.
function(_libprofile_complete_report name)
    _libprofile_list_targets(targets "${CMAKE_SOURCE_DIR}")
    get_target_property(reads_archives ${name} LIBPROFILE_READS_ARCHIVES)
    foreach(target IN LISTS targets)
        get_target_property(type ${target} TYPE)
        _libprofile_is_on_demand(on_demand ${target})
        if(NOT on_demand)
            add_dependencies(${name} ${target})
        elseif(type STREQUAL "EXECUTABLE")
            set_property(TARGET ${name} APPEND PROPERTY LIBPROFILE_ON_DEMAND ${target}
                "$<TARGET_FILE_DIR:${target}>/$<TARGET_FILE_NAME:${target}>")
        endif()
        if(type MATCHES "^(EXECUTABLE|SHARED_LIBRARY|MODULE_LIBRARY)$"
           OR (reads_archives AND type STREQUAL "STATIC_LIBRARY"))
            set_property(TARGET ${name} APPEND PROPERTY LIBPROFILE_BINARIES
                "$<TARGET_FILE_DIR:${target}>/$<TARGET_FILE_NAME:${target}>")
        endif()
    endforeach()
endfunction()

# libprofile_add_coverage_report(<name> [TARGETS <target>...] [COMMAND <word>...]
#                                [OUTPUT_DIRECTORY <directory>] [EXCLUDE <regex>...])
function(libprofile_add_coverage_report name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "OUTPUT_DIRECTORY" "TARGETS;COMMAND;EXCLUDE")
    if(arg_UNPARSED_ARGUMENTS OR arg_KEYWORDS_MISSING_VALUES)
        message(FATAL_ERROR "usage: libprofile_add_coverage_report(<name> [TARGETS <target>...] "
                            "[COMMAND <word>...] [OUTPUT_DIRECTORY <dir>] [EXCLUDE <regex>...])")
    endif()
    _libprofile_find_clang(libprofile_add_coverage_report)
    _libprofile_find_command(command)
    if(NOT command)
        _libprofile_find_tool(LIBPROFILE_LLVM_PROFDATA llvm-profdata "${compiler}" "${major}")
        _libprofile_find_tool(LIBPROFILE_LLVM_COV llvm-cov "${compiler}" "${major}")
    endif()

    if(NOT arg_OUTPUT_DIRECTORY)
        set(arg_OUTPUT_DIRECTORY ${name}-report)
    endif()
    cmake_path(ABSOLUTE_PATH arg_OUTPUT_DIRECTORY BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
    if(NOT DEFINED arg_COMMAND)
        set(arg_COMMAND "${CMAKE_CTEST_COMMAND}" --output-on-failure "--build-config" "$<CONFIG>")
        if(NOT CMAKE_CONFIGURATION_TYPES AND NOT CMAKE_BUILD_TYPE)
            list(REMOVE_AT arg_COMMAND -1 -2)
        endif()
    endif()
    list(GET arg_COMMAND 0 program)
    if(TARGET "${program}")
        list(POP_FRONT arg_COMMAND)
        list(PREPEND arg_COMMAND ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:${program}>)
    endif()
    set(binaries "$<TARGET_GENEX_EVAL:${name},$<TARGET_PROPERTY:${name},LIBPROFILE_BINARIES>>")
    if(arg_TARGETS)
        list(TRANSFORM arg_TARGETS REPLACE "^.+$" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE binaries)
    endif()
    set(on_demand "$<TARGET_GENEX_EVAL:${name},$<TARGET_PROPERTY:${name},LIBPROFILE_ON_DEMAND>>")

    add_custom_target(${name}
        COMMAND "${CMAKE_COMMAND}" "-DLIBPROFILE=${command}" "-DSOURCE=${CMAKE_SOURCE_DIR}"
                "-DPROFDATA=${LIBPROFILE_LLVM_PROFDATA}"
                "-DCOV=${LIBPROFILE_LLVM_COV}" "-DBINARIES=${binaries}" "-DTESTS=${arg_COMMAND}"
                "-DEXCLUDE=${arg_EXCLUDE}" "-DOUTPUT=${arg_OUTPUT_DIRECTORY}"
                "-DON_DEMAND=${on_demand}" "-DBUILD=${CMAKE_BINARY_DIR}" "-DCONFIG=$<CONFIG>"
                -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/LibprofileReport.cmake"
        USES_TERMINAL VERBATIM)
    set_property(TARGET ${name} PROPERTY LIBPROFILE_READS_ARCHIVES "${command}")
    if(arg_TARGETS)
        add_dependencies(${name} ${arg_TARGETS})
    endif()
    _libprofile_defer("${CMAKE_SOURCE_DIR}" _libprofile_complete_report ${name})
endfunction()

cmake_policy(POP)
