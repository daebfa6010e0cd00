cmake_minimum_required(VERSION 3.21)

# A cross compiler for bare metal cannot link CMake's test program.
if(CMAKE_SYSTEM_NAME STREQUAL "Generic")
    set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
endif()

file(STRINGS include/libprofile/libprofile.h libprofile_version REGEX "define LIBPROFILE_VERSION ")
string(REGEX MATCH "[0-9.]+" libprofile_version "${libprofile_version}")
project(libprofile VERSION ${libprofile_version} LANGUAGES C
        DESCRIPTION "Runtime for clang's and rustc's coverage and PGO instrumentation")

string(COMPARE EQUAL "${CMAKE_SYSTEM_NAME}" "Generic" libprofile_is_bare_metal)
option(LIBPROFILE_BARE_METAL "Build only the buffer and stream calls, with no libc"
       ${libprofile_is_bare_metal})
set(libprofile_can_share ON)
if(" ${CMAKE_C_FLAGS} " MATCHES " -static(-pie)? ")
    set(libprofile_can_share OFF)
endif()
option(LIBPROFILE_SHARED "Build the shared library too, on Linux" ${libprofile_can_share})
option(LIBPROFILE_WERROR "Treat warnings as errors" OFF)
option(LIBPROFILE_ALLOW_SANITIZERS "Let -fsanitize flags reach the runtime, to test it" OFF)
option(LIBPROFILE_INSTALL "Add install rules" ${PROJECT_IS_TOP_LEVEL})
set(libprofile_wants_command ${PROJECT_IS_TOP_LEVEL})
if(CMAKE_CROSSCOMPILING)
    set(libprofile_wants_command OFF)
endif()
option(LIBPROFILE_COMMAND "Build the libprofile command, on Linux" ${libprofile_wants_command})
set(LIBPROFILE_NODE_POOL_SIZE "" CACHE STRING "Bytes of static memory for value profiles")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(cmake/InheritedFlags.cmake)
include(cmake/InstallDirs.cmake)
include(cmake/Targets.cmake)
include(cmake/LibprofileHelpers.cmake)

if(LIBPROFILE_COMMAND AND CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT LIBPROFILE_BARE_METAL)
    include(cmake/Command.cmake)
endif()

if(LIBPROFILE_INSTALL)
    include(cmake/Install.cmake)
endif()

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_CROSSCOMPILING AND NOT LIBPROFILE_BARE_METAL)
    option(BUILD_TESTING "Build the unit tests, which need cmocka" OFF)
    if(BUILD_TESTING)
        enable_testing()
        add_subdirectory(test)
    endif()
endif()
