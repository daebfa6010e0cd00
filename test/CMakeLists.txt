# Unit tests. With LIBPROFILE_SANITIZE they run under ASan and UBSan, and so do the fuzz targets
# and a real program.

option(LIBPROFILE_SANITIZE "Test under ASan and UBSan, and fuzz; needs clang" OFF)

find_path(CMOCKA_INCLUDE_DIR cmocka.h REQUIRED)
find_library(CMOCKA_LIBRARY cmocka REQUIRED)
find_package(Threads REQUIRED)

set(sanitizer_flags "")
if(LIBPROFILE_SANITIZE)
    if(NOT CMAKE_C_COMPILER_ID STREQUAL "Clang")
        message(FATAL_ERROR "LIBPROFILE_SANITIZE needs clang, for libFuzzer")
    endif()
    set(sanitizer_flags -fsanitize=address,undefined -fno-sanitize-recover=all
                        -fno-omit-frame-pointer -g)
endif()

function(libprofile_configure_test target)
    libprofile_configure(${target})
    target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/test/unit)
    target_compile_options(${target} PRIVATE ${sanitizer_flags})
    target_link_options(${target} PRIVATE ${sanitizer_flags})
endfunction()

set(tested_library libprofile_static)
if(LIBPROFILE_SANITIZE)
    # Only the runtime reports coverage to libFuzzer, so that the harnesses do not steer it.
    set(tested_library libprofile_sanitized)
    add_library(libprofile_sanitized STATIC ${runtime_sources})
    libprofile_configure_test(libprofile_sanitized)
    target_compile_options(libprofile_sanitized PRIVATE -fsanitize=fuzzer-no-link)
endif()

add_library(test_support OBJECT unit/reader.c unit/specimen.c unit/support.c)
libprofile_configure_test(test_support)

# The archive is linked as a file: its target would bring in the start-up code as well.
function(libprofile_test_program target source)
    add_executable(${target} ${source})
    libprofile_configure_test(${target})
    add_dependencies(${target} ${tested_library})
    target_link_libraries(${target} PRIVATE test_support $<TARGET_FILE:${tested_library}>
                          Threads::Threads ${CMAKE_DL_LIBS})
    target_link_options(${target} PRIVATE
                        LINKER:--wrap=prf_allocate,--wrap=prf_release,--wrap=prf_build_id)
endfunction()

foreach(topic layout properties recognise)
    libprofile_test_program(test_${topic} unit/test_${topic}.c)
    target_include_directories(test_${topic} SYSTEM PRIVATE ${CMOCKA_INCLUDE_DIR})
    target_link_libraries(test_${topic} PRIVATE ${CMOCKA_LIBRARY})
    add_test(NAME unit_${topic} COMMAND test_${topic})
endforeach()
