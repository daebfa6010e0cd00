# The script behind a target of libprofile_add_coverage_report.

cmake_minimum_required(VERSION 3.21)

# ON_DEMAND has the name and the file of each program that the default build leaves out. Some are
# not meant to compile, so only those that a test names are built.
if(ON_DEMAND)
    file(GLOB_RECURSE test_lists "${BUILD}/CTestTestfile.cmake")
    set(tests "")
    foreach(test_list IN LISTS test_lists)
        file(READ "${test_list}" contents)
        string(APPEND tests "${contents}")
    endforeach()
endif()
while(ON_DEMAND)
    list(POP_FRONT ON_DEMAND target program)
    string(FIND "${tests}" "\"${program}\"" place)
    if(place GREATER_EQUAL 0)
        execute_process(COMMAND "${CMAKE_COMMAND}" --build "${BUILD}" --config "${CONFIG}"
                                --target ${target} COMMAND_ERROR_IS_FATAL ANY)
    endif()
endwhile()

file(REMOVE_RECURSE "${OUTPUT}/raw" "${OUTPUT}/html" "${OUTPUT}/coverage.lcov"
     "${OUTPUT}/coverage.profdata" "${OUTPUT}/coverage.xml" "${OUTPUT}/coverage.json"
     "${OUTPUT}/summary.md")
file(MAKE_DIRECTORY "${OUTPUT}/raw")

# Live, so that tests that crash count. Not by %c, under which stock would write nothing.
set(ENV{LIBPROFILE_OPTIONS} "live=1:$ENV{LIBPROFILE_OPTIONS}")
set(ENV{LLVM_PROFILE_FILE} "${OUTPUT}/raw/%4m.profraw")
execute_process(COMMAND ${TESTS} RESULT_VARIABLE test_result)

file(GLOB raw_profiles "${OUTPUT}/raw/*.profraw")
if(NOT raw_profiles)
    message(FATAL_ERROR "The tests wrote no profile (status: ${test_result}).")
endif()

set(instrumented "")
foreach(binary IN LISTS BINARIES)
    if(EXISTS "${binary}")
        file(STRINGS "${binary}" mapping REGEX "__llvm_covmap|[.]lcovmap" LIMIT_COUNT 1)
        if(mapping)
            list(APPEND instrumented "${binary}")
        endif()
    endif()
endforeach()
if(NOT instrumented)
    message(FATAL_ERROR "None of the targets is instrumented for coverage.")
endif()

if(LIBPROFILE)
    if(PROFDATA)
        set(ENV{LLVM_PROFDATA} "${PROFDATA}")
    endif()
    list(TRANSFORM EXCLUDE PREPEND --exclude=)
    execute_process(COMMAND "${LIBPROFILE}" report -o "${OUTPUT}" ${EXCLUDE} "${OUTPUT}/raw"
                            ${instrumented}
                    WORKING_DIRECTORY "${SOURCE}" COMMAND_ERROR_IS_FATAL ANY)
else() # as on Windows and macOS, for which the command is not built
    set(profile "${OUTPUT}/coverage.profdata")
    execute_process(COMMAND "${PROFDATA}" merge -sparse "${OUTPUT}/raw" -o "${profile}"
                    COMMAND_ERROR_IS_FATAL ANY)
    list(POP_FRONT instrumented first)
    list(TRANSFORM instrumented PREPEND -object=)
    list(TRANSFORM EXCLUDE PREPEND -ignore-filename-regex=)
    set(inputs "${first}" ${instrumented} "-instr-profile=${profile}" ${EXCLUDE})
    execute_process(COMMAND "${COV}" show ${inputs} -format=html "-output-dir=${OUTPUT}/html"
                    COMMAND_ERROR_IS_FATAL ANY)
    execute_process(COMMAND "${COV}" export ${inputs} -format=lcov
                    OUTPUT_FILE "${OUTPUT}/coverage.lcov" COMMAND_ERROR_IS_FATAL ANY)
    execute_process(COMMAND "${COV}" report ${inputs} COMMAND_ERROR_IS_FATAL ANY)
    message(STATUS "Coverage report: ${OUTPUT}/html/index.html")
endif()

# The report comes first, since it helps in finding out why a test failed.
if(NOT test_result EQUAL 0)
    message(FATAL_ERROR "The tests failed (status: ${test_result}).")
endif()
