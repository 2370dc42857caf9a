# Defines gcn2vk::shared and gcn2vk::static from gcn2vk_include_dir, gcn2vk_library_dir and gcn2vk_runtime_dir.

# Only Vulkan's headers are needed, and an emulator often brings its own.
if(NOT TARGET Vulkan::Headers)
    find_path(GCN2VK_VULKAN_INCLUDE_DIR vulkan/vulkan_core.h HINTS "$ENV{VULKAN_SDK}/include" REQUIRED)
endif()

set(gcn2vk_shared_file "${gcn2vk_runtime_dir}/${CMAKE_SHARED_LIBRARY_PREFIX}gcn2vk_c${CMAKE_SHARED_LIBRARY_SUFFIX}")
set(gcn2vk_static_file "${gcn2vk_library_dir}/${CMAKE_STATIC_LIBRARY_PREFIX}gcn2vk_c${CMAKE_STATIC_LIBRARY_SUFFIX}")
set(gcn2vk_link_files "${gcn2vk_static_file}")

add_library(gcn2vk::shared SHARED IMPORTED GLOBAL)
add_library(gcn2vk::static STATIC IMPORTED GLOBAL)
if(WIN32)
    set(gcn2vk_system_libraries ntdll userenv ws2_32 dbghelp)
    set_target_properties(gcn2vk::shared PROPERTIES IMPORTED_IMPLIB "${gcn2vk_library_dir}/gcn2vk_c.dll.lib")
    list(APPEND gcn2vk_link_files "${gcn2vk_library_dir}/gcn2vk_c.dll.lib")
else()
    set(gcn2vk_system_libraries pthread m ${CMAKE_DL_LIBS})
endif()
set_target_properties(gcn2vk::shared PROPERTIES IMPORTED_LOCATION "${gcn2vk_shared_file}" IMPORTED_NO_SONAME TRUE)
set_target_properties(gcn2vk::static PROPERTIES IMPORTED_LOCATION "${gcn2vk_static_file}")
target_link_libraries(gcn2vk::static INTERFACE ${gcn2vk_system_libraries})

foreach(gcn2vk_target gcn2vk::shared gcn2vk::static)
    target_include_directories(${gcn2vk_target} INTERFACE "${gcn2vk_include_dir}")
    if(TARGET Vulkan::Headers)
        target_link_libraries(${gcn2vk_target} INTERFACE Vulkan::Headers)
    else()
        target_include_directories(${gcn2vk_target} INTERFACE "${GCN2VK_VULKAN_INCLUDE_DIR}")
    endif()
endforeach()
