# The C tests. This project takes the library by add_subdirectory, as the C++ example does by find_package.
cmake_minimum_required(VERSION 3.21)
project(interface_tests LANGUAGES C)

find_package(Vulkan REQUIRED)
add_subdirectory(../../../emu-gpu/c gcn2vk)

add_executable(service service.c)
target_link_libraries(service PRIVATE gcn2vk::static Vulkan::Vulkan)
