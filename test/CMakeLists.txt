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

foreach(topic array buffer gcda layout memory mixture names options pattern properties
        recognise scattered snapshot store value_list values writer)
    libprofile_test_program(test_${topic} unit/test_${topic}.c)
    target_include_directories(test_${topic} SYSTEM PRIVATE ${CMOCKA_INCLUDE_DIR})
    target_link_libraries(test_${topic} PRIVATE ${CMOCKA_LIBRARY})
    add_test(NAME unit_${topic} COMMAND test_${topic})
endforeach()

if(NOT LIBPROFILE_SANITIZE)
    return()
endif()

# Inputs still differ a little from run to run, as profiles hold addresses. One that fails is left
# in the build directory.
function(libprofile_fuzz name runs max_length)
    libprofile_test_program(fuzz_${name} fuzz/fuzz_${name}.c)
    target_sources(fuzz_${name} PRIVATE fuzz/fuzz.c)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    add_test(NAME fuzz_${name} COMMAND fuzz_${name} -seed=1 -runs=${runs} -max_len=${max_length}
             -timeout=60 -verbosity=0 -close_fd_mask=2 -artifact_prefix=${name}-)
endfunction()

libprofile_fuzz(buffer 50000 4096)
libprofile_fuzz(pool 40000 16384)
add_test(NAME fuzz_pool_found COMMAND fuzz_pool
         ${CMAKE_CURRENT_SOURCE_DIR}/fuzz/found/pool-ends-within-a-block-size)
libprofile_fuzz(pattern 200000 512)
libprofile_fuzz(options 100000 512)

if(TARGET libprofile_command)
    include(fuzz/command.cmake)
endif()

# The whole runtime, start-up and file layer included, under an instrumented program.
string(REGEX MATCH "^[0-9]+" clang_major ${CMAKE_C_COMPILER_VERSION})
find_program(LLVM_PROFDATA NAMES llvm-profdata-${clang_major} llvm-profdata REQUIRED)

add_library(libprofile_sanitized_module STATIC ${source_dir}/api/start.c ${module_sources})
libprofile_configure_test(libprofile_sanitized_module)

add_executable(workload unit/workload.c)
libprofile_configure_test(workload)
target_compile_options(workload PRIVATE -fprofile-generate)
target_link_options(workload PRIVATE LINKER:-u,__llvm_profile_runtime)
target_link_libraries(workload PRIVATE libprofile_sanitized_module libprofile_sanitized)
add_test(NAME sanitized_files COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:workload>
         -DPROFDATA=${LLVM_PROFDATA} -DDIRECTORY=${CMAKE_CURRENT_BINARY_DIR}/profiles
         -P ${CMAKE_CURRENT_SOURCE_DIR}/unit/workload.cmake)
