cmake_minimum_required(VERSION 3.21)
project(draw_capture LANGUAGES C CXX)

find_package(Vulkan REQUIRED)
find_package(nlohmann_json 3 REQUIRED)
find_package(gcn2vk 0.1 QUIET)
if(NOT gcn2vk_FOUND)
    add_subdirectory(../../emu-gpu/c gcn2vk)
endif()

add_executable(draw_capture main.cpp)
target_compile_features(draw_capture PRIVATE cxx_std_20)
target_link_libraries(draw_capture PRIVATE gcn2vk::shared Vulkan::Vulkan nlohmann_json::nlohmann_json)
