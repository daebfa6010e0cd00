# Every installed file finds the others by a relative path, so the prefix can be moved. Only a
# folder outside the prefix needs absolute ones.

include(CMakePackageConfigHelpers)

set(package_dir ${lib_dir}/cmake/libprofile)
set(staging_dir ${PROJECT_BINARY_DIR}/package)

set(outside_dirs ${bin_dir} ${lib_dir} ${include_dir} ${data_dir} ${man_dir} ${doc_dir})
list(FILTER outside_dirs INCLUDE REGEX "^(/|[A-Za-z]:)")

# Files in these folders would go on naming the prefix that was configured.
if(IS_ABSOLUTE "${bin_dir}" OR IS_ABSOLUTE "${lib_dir}" OR IS_ABSOLUTE "${data_dir}")
    string(REGEX REPLACE "/$" "" prefix "${CMAKE_INSTALL_PREFIX}")
    install(CODE "if(NOT CMAKE_INSTALL_PREFIX STREQUAL [==[${prefix}]==])
        message(FATAL_ERROR \"With a folder outside the prefix, libprofile cannot change the \"
                            \"prefix now: set CMAKE_INSTALL_PREFIX and build again\")
    endif()")
endif()

install(DIRECTORY include/libprofile DESTINATION ${include_dir})
install(FILES LICENSE DESTINATION ${doc_dir} RENAME copyright)
install(TARGETS libprofile_static EXPORT libprofile ARCHIVE DESTINATION ${lib_dir})

# For pkg-config's files and clang's, which split words at spaces.
function(libprofile_path_in_file result from to here)
    libprofile_installed_path(path "${from}" "${to}" "${here}")
    string(REPLACE " " "\\ " path "${path}")
    set(${result} "${path}" PARENT_SCOPE)
endfunction()

function(libprofile_install_pkg_config name libraries)
    libprofile_path_in_file(pc_prefix ${lib_dir}/pkgconfig . "\${pcfiledir}/")
    libprofile_path_in_file(pc_libdir . ${lib_dir} "\${prefix}/")
    libprofile_path_in_file(pc_includedir . ${include_dir} "\${prefix}/")
    list(PREPEND libraries ${system_link_options})
    list(JOIN libraries " " libraries)
    configure_file(cmake/libprofile.pc.in ${staging_dir}/${name}.pc @ONLY)
    install(FILES ${staging_dir}/${name}.pc DESTINATION ${lib_dir}/pkgconfig)
endfunction()

if(NOT CMAKE_C_SIMULATE_ID STREQUAL "MSVC")
    libprofile_install_pkg_config(libprofile "\${libdir}/libprofile.a")
endif()

if(TARGET libprofile_shared)
    install(TARGETS libprofile_shared libprofile_nonshared libprofile_runtime EXPORT libprofile
            ARCHIVE DESTINATION ${lib_dir} LIBRARY DESTINATION ${lib_dir})
    install(FILES ${library_dir}/libprofile.so ${library_dir}/libprofile_start.o
            DESTINATION ${lib_dir})
    libprofile_install_pkg_config(libprofile-shared "-L\${libdir} -lprofile")
endif()

if(TARGET libprofile_command)
    install(TARGETS libprofile_command EXPORT libprofile RUNTIME DESTINATION ${bin_dir})
    install(FILES docs/libprofile.1 DESTINATION ${man_dir}/man1)
    # The build tree's links lead to ../../../bin, which is right for the default layout only.
    libprofile_installed_path(command ${lib_dir}/libprofile/linkers ${bin_dir}/libprofile "")
    libprofile_make_shims(${staging_dir}/libprofile ${command})
    install(DIRECTORY ${staging_dir}/libprofile DESTINATION ${lib_dir})
    install(FILES ${linked_objects} ${threads_archive} ${shim_dir}/nothing.list
            $<TARGET_FILE:libprofile_plugin> DESTINATION ${lib_dir}/libprofile)
endif()

if(system_has_elf_loader)
    # The source has the paths of the default layout.
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS cmake/libprofile.cfg)
    file(READ cmake/libprofile.cfg config)
    foreach(kind include lib)
        libprofile_path_in_file(config_${kind} ${data_dir}/libprofile ${${kind}_dir} "<CFGDIR>/")
        string(REPLACE "<CFGDIR>/../../${kind}" "@config_${kind}@" config "${config}")
    endforeach()
    string(CONFIGURE "${config}" config @ONLY)
    file(WRITE ${staging_dir}/libprofile.cfg "${config}")
    install(FILES ${staging_dir}/libprofile.cfg DESTINATION ${data_dir}/libprofile)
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
    # Without DESTDIR, CPack would install into these folders themselves.
    if(outside_dirs)
        set(CPACK_SET_DESTDIR ON)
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
