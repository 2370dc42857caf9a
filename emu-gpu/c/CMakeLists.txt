# Builds the libraries with cargo. Use it through add_subdirectory or FetchContent, or install it for find_package and
# pkg-config. Either way it gives the targets gcn2vk::shared and gcn2vk::static.
cmake_minimum_required(VERSION 3.21)
project(gcn2vk VERSION 0.1.0 LANGUAGES C)
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(GCN2VK_PREBUILT_DIR "" CACHE PATH "A folder with libraries that cargo has built already, such as target/release")
set(GCN2VK_CARGO_PROFILE release CACHE STRING "The cargo profile to build with")
set(GCN2VK_CARGO_TARGET_DIR "${PROJECT_BINARY_DIR}/cargo" CACHE PATH "Where cargo builds")

set(gcn2vk_include_dir "${PROJECT_SOURCE_DIR}/include")
if(GCN2VK_PREBUILT_DIR)
    set(gcn2vk_library_dir "${GCN2VK_PREBUILT_DIR}")
else()
    string(REGEX REPLACE "^dev$" debug profile_dir "${GCN2VK_CARGO_PROFILE}")
    set(gcn2vk_library_dir "${GCN2VK_CARGO_TARGET_DIR}/${profile_dir}")
endif()
set(gcn2vk_runtime_dir "${gcn2vk_library_dir}")
include(cmake/gcn2vk-targets.cmake)

if(NOT GCN2VK_PREBUILT_DIR)
    find_program(GCN2VK_CARGO cargo REQUIRED)
    add_custom_target(gcn2vk-cargo ALL
        COMMAND "${GCN2VK_CARGO}" build --locked --package gcn2vk-c --profile "${GCN2VK_CARGO_PROFILE}"
                --target-dir "${GCN2VK_CARGO_TARGET_DIR}"
        BYPRODUCTS "${gcn2vk_shared_file}" ${gcn2vk_link_files}
        WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
        USES_TERMINAL VERBATIM)
    add_dependencies(gcn2vk::shared gcn2vk-cargo)
    add_dependencies(gcn2vk::static gcn2vk-cargo)
endif()

if(PROJECT_IS_TOP_LEVEL)
    set(config_dir "${CMAKE_INSTALL_LIBDIR}/cmake/gcn2vk")
    if(WIN32)
        set(runtime_dir "${CMAKE_INSTALL_BINDIR}")
    else()
        set(runtime_dir "${CMAKE_INSTALL_LIBDIR}")
    endif()
    configure_package_config_file(cmake/gcn2vk-config.cmake.in gcn2vk-config.cmake INSTALL_DESTINATION "${config_dir}"
        PATH_VARS CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR runtime_dir)
    write_basic_package_version_file(gcn2vk-config-version.cmake COMPATIBILITY SameMinorVersion)
    # Relative to the file itself, so that the installed tree can be moved.
    file(RELATIVE_PATH pc_to_include "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
    list(TRANSFORM gcn2vk_system_libraries PREPEND -l OUTPUT_VARIABLE pc_private)
    list(JOIN pc_private " " pc_private)
    configure_file(cmake/gcn2vk.pc.in gcn2vk.pc @ONLY)

    install(FILES include/gcn2vk.h TYPE INCLUDE)
    install(PROGRAMS "${gcn2vk_shared_file}" DESTINATION "${runtime_dir}")
    install(FILES ${gcn2vk_link_files} TYPE LIB)
    install(FILES cmake/gcn2vk-targets.cmake "${PROJECT_BINARY_DIR}/gcn2vk-config.cmake"
        "${PROJECT_BINARY_DIR}/gcn2vk-config-version.cmake" DESTINATION "${config_dir}")
    install(FILES "${PROJECT_BINARY_DIR}/gcn2vk.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
endif()
