# Every installed file finds the others by a relative path, so the prefix can be moved. That is
# also why libraries go to lib/ on every system.

include(CMakePackageConfigHelpers)

set(package_dir lib/cmake/libprofile)
set(staging_dir ${PROJECT_BINARY_DIR}/package)

install(DIRECTORY include/libprofile DESTINATION include)
install(FILES LICENSE DESTINATION share/doc/libprofile RENAME copyright)
install(TARGETS libprofile_static EXPORT libprofile ARCHIVE DESTINATION lib)

function(libprofile_install_pkg_config name libraries)
    list(PREPEND libraries ${system_link_options})
    list(JOIN libraries " " libraries)
    configure_file(cmake/libprofile.pc.in ${staging_dir}/${name}.pc @ONLY)
    install(FILES ${staging_dir}/${name}.pc DESTINATION lib/pkgconfig)
endfunction()

if(NOT CMAKE_C_SIMULATE_ID STREQUAL "MSVC")
    libprofile_install_pkg_config(libprofile "\${libdir}/libprofile.a")
endif()

if(TARGET libprofile_shared)
    install(TARGETS libprofile_shared libprofile_nonshared libprofile_runtime EXPORT libprofile
            ARCHIVE DESTINATION lib LIBRARY DESTINATION lib)
    install(FILES ${library_dir}/libprofile.so ${library_dir}/libprofile_start.o DESTINATION lib)
    libprofile_install_pkg_config(libprofile-shared "-L\${libdir} -lprofile")
endif()

if(TARGET libprofile_command)
    install(TARGETS libprofile_command RUNTIME DESTINATION bin)
    install(DIRECTORY ${shim_dir} DESTINATION lib)
endif()

if(system_has_elf_loader)
    install(FILES cmake/libprofile.cfg DESTINATION share/libprofile)
endif()

install(EXPORT libprofile NAMESPACE libprofile:: FILE LibprofileTargets.cmake
        DESTINATION ${package_dir})
write_basic_package_version_file(${staging_dir}/libprofileConfigVersion.cmake
                                 COMPATIBILITY SameMajorVersion)
install(FILES cmake/libprofileConfig.cmake ${staging_dir}/libprofileConfigVersion.cmake
              cmake/LibprofileHelpers.cmake cmake/LibprofileReport.cmake
        DESTINATION ${package_dir})

if(PROJECT_IS_TOP_LEVEL)
    set(CPACK_GENERATOR TGZ)
    find_program(LIBPROFILE_DPKG dpkg)
    mark_as_advanced(LIBPROFILE_DPKG)
    # CPack would label a cross build's .deb with this machine's architecture.
    if(LIBPROFILE_DPKG AND NOT CMAKE_CROSSCOMPILING AND NOT LIBPROFILE_BARE_METAL)
        list(APPEND CPACK_GENERATOR DEB)
    endif()
    set(CPACK_PACKAGE_CONTACT "libprofile")
    set(CPACK_PACKAGE_VENDOR "libprofile")
    set(CPACK_PACKAGE_DESCRIPTION
        "Takes the place of libclang_rt.profile, with one build for every compiler version.")
    set(CPACK_PACKAGE_FILE_NAME
        libprofile-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
    set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
    set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
    set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
    find_program(LIBPROFILE_DPKG_SHLIBDEPS dpkg-shlibdeps)
    mark_as_advanced(LIBPROFILE_DPKG_SHLIBDEPS)
    if(LIBPROFILE_DPKG_SHLIBDEPS)
        set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
    endif()
    include(CPack)
endif()
