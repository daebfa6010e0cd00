# The runtime must never be instrumented, whatever a parent project or CFLAGS asks for. It must not
# be LTO bitcode either: its archive members and its inline assembly depend on being real objects.
#
# Flags are cut out where they stand, in a string, a list or a generator expression. So all others,
# such as those that choose the target, stay exactly as they were.

set(unwanted "--?coverage|-f(cs-)?profile-|-fcoverage-|-ftest-coverage|-ftemporal-profile|-flto")
string(APPEND unwanted "|-forder-file-instrumentation|-fsanitize-coverage|-finstrument-function")
string(APPEND unwanted "|-fmemory-profile|-fwhole-program-vtables|-pg|-mllvm[ ;=]+")
string(APPEND unwanted "|--config[ ;=]+[^ ;]*libprofile[.]cfg|-include[ ;]*[^ ;]*libprofile/hint")
if(NOT LIBPROFILE_ALLOW_SANITIZERS)
    string(APPEND unwanted "|-fsanitize=")
endif()

function(libprofile_remove_unwanted variable)
    # The rest of a flag: plain characters, quoted parts, generator expressions and inner commas.
    set(rest "(\"[^\"]*\"|'[^']*'|[$]<[^>]*>|\\\\.|,[a-z]|[^ ;,>\"'])*")
    set(flag "(-Xclang[ ;]+)?(${unwanted})${rest}")
    set(flags " ${${variable}}")
    string(REGEX REPLACE " [\"'](${unwanted})[^\"']*[\"']" "" flags "${flags}")
    string(REGEX REPLACE "([ ;:,])${flag}" "\\1" flags "${flags}")
    string(STRIP "${flags}" flags)
    set(${variable} "${flags}" PARENT_SCOPE)
endfunction()

foreach(configuration IN ITEMS "" ${CMAKE_BUILD_TYPE} ${CMAKE_CONFIGURATION_TYPES})
    string(TOUPPER "_${configuration}" suffix)
    string(REGEX REPLACE "^_$" "" suffix "${suffix}")
    libprofile_remove_unwanted(CMAKE_C_FLAGS${suffix})
    libprofile_remove_unwanted(CMAKE_SHARED_LINKER_FLAGS${suffix})
endforeach()
foreach(property COMPILE_OPTIONS LINK_OPTIONS)
    get_directory_property(inherited ${property})
    libprofile_remove_unwanted(inherited)
    set_property(DIRECTORY PROPERTY ${property} "${inherited}")
endforeach()
set_property(DIRECTORY PROPERTY LINK_LIBRARIES "")

if(NOT PROJECT_IS_TOP_LEVEL)
    set(CMAKE_C_CLANG_TIDY "")
endif()
