// Stands in for an emulator's Vulkan code. Nothing here knows of gcn2vk.
#pragma once

#include <vulkan/vulkan.h>

#include <cstring>
#include <functional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

inline void check(VkResult result) {
    if (result < 0) throw std::runtime_error("Vulkan error " + std::to_string(result));
}

// A buffer that the CPU sees.
struct Buffer {
    VkBuffer handle;
    std::span<char> bytes;
};

// A 2D image in the general layout, and the buffer that its texels come from and go back to.
struct Image {
    VkImage handle;
    VkExtent3D extent;
    Buffer texels;
};

// One device and one command buffer. All that it makes is destroyed with it.
class Renderer {
public:
    VkInstance instance{};
    VkPhysicalDevice physical{};
    VkDevice device{};
    VkCommandBuffer commands{};

    Renderer() {
        const VkApplicationInfo app{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_3};
        const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &app};
        check(vkCreateInstance(&info, nullptr, &instance));
        uint32_t one = 1;
        check(vkEnumeratePhysicalDevices(instance, &one, &physical));
    }

    Renderer(const Renderer&) = delete;

    ~Renderer() {
        for (; !cleanups.empty(); cleanups.pop_back()) cleanups.back()();
        vkDestroyDevice(device, nullptr);
        vkDestroyInstance(instance, nullptr);
    }

    // Makes the device with a queue of family 0, and begins the command buffer.
    void open(const void* features, std::span<const char* const> extensions) {
        const float priority = 1;
        const VkDeviceQueueCreateInfo queue{
            .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1, .pQueuePriorities = &priority};
        const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                      .pNext = features,
                                      .queueCreateInfoCount = 1,
                                      .pQueueCreateInfos = &queue,
                                      .enabledExtensionCount = uint32_t(extensions.size()),
                                      .ppEnabledExtensionNames = extensions.data()};
        check(vkCreateDevice(physical, &info, nullptr, &device));
        const VkCommandBufferAllocateInfo allocate{
            .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
            .commandPool =
                make(vkCreateCommandPool, vkDestroyCommandPool, {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO}),
            .commandBufferCount = 1};
        check(vkAllocateCommandBuffers(device, &allocate, &commands));
        const VkCommandBufferBeginInfo begin{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
        check(vkBeginCommandBuffer(commands, &begin));
    }

    // A buffer of `size` bytes: `content`, then zeros.
    Buffer buffer(size_t size, std::span<const char> content) {
        if (content.size() > size) throw std::runtime_error("more data than its buffer holds");
        const VkBufferUsageFlags usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                                         VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                         VK_BUFFER_USAGE_INDEX_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
        const VkBuffer handle = make(vkCreateBuffer, vkDestroyBuffer,
                                     {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = size, .usage = usage});
        VkMemoryRequirements needs;
        vkGetBufferMemoryRequirements(device, handle, &needs);
        const auto memory = allocate(needs, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
        void* mapped;
        check(vkBindBufferMemory(device, handle, memory, 0));
        check(vkMapMemory(device, memory, 0, size, 0, &mapped));
        std::memset(mapped, 0, size);
        std::copy(content.begin(), content.end(), static_cast<char*>(mapped));
        return {handle, {static_cast<char*>(mapped), size}};
    }

    VkDeviceAddress address(const Buffer& buffer) const {
        const VkBufferDeviceAddressInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                             .buffer = buffer.handle};
        return vkGetBufferDeviceAddress(device, &info);
    }

    // An image with one level and one layer, whose upload has been recorded.
    Image image(VkFormat format, VkExtent3D extent, VkImageUsageFlags usage, std::span<const char> content) {
        constexpr size_t largest_texel = 16;
        const VkImage handle =
            make(vkCreateImage, vkDestroyImage,
                 {.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                  .imageType = VK_IMAGE_TYPE_2D,
                  .format = format,
                  .extent = extent,
                  .mipLevels = 1,
                  .arrayLayers = 1,
                  .samples = VK_SAMPLE_COUNT_1_BIT,
                  .usage = usage | VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT});
        VkMemoryRequirements needs;
        vkGetImageMemoryRequirements(device, handle, &needs);
        check(vkBindImageMemory(device, handle, allocate(needs, 0), 0));
        const Image image{handle, extent, buffer(largest_texel * extent.width * extent.height, content)};
        const VkImageMemoryBarrier general{.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                           .dstAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
                                           .newLayout = VK_IMAGE_LAYOUT_GENERAL,
                                           .image = handle,
                                           .subresourceRange = whole};
        vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0, nullptr,
                             0, nullptr, 1, &general);
        const VkBufferImageCopy copy = all_texels(image);
        vkCmdCopyBufferToImage(commands, image.texels.handle, handle, VK_IMAGE_LAYOUT_GENERAL, 1, &copy);
        barrier();
        return image;
    }

    VkImageView view(const Image& image, VkImageViewType type, VkFormat format, VkComponentMapping components) {
        return make(vkCreateImageView, vkDestroyImageView,
                    {.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                     .image = image.handle,
                     .viewType = type,
                     .format = format,
                     .components = components,
                     .subresourceRange = whole});
    }

    void download(const Image& image) {
        const VkBufferImageCopy copy = all_texels(image);
        barrier();
        vkCmdCopyImageToBuffer(commands, image.handle, VK_IMAGE_LAYOUT_GENERAL, image.texels.handle, 1, &copy);
    }

    void submit_and_wait() {
        barrier();
        check(vkEndCommandBuffer(commands));
        VkQueue queue;
        vkGetDeviceQueue(device, 0, 0, &queue);
        const VkSubmitInfo submit{
            .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands};
        check(vkQueueSubmit(queue, 1, &submit, VK_NULL_HANDLE));
        check(vkQueueWaitIdle(queue));
    }

private:
    static constexpr VkImageSubresourceRange whole{VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1};
    std::vector<std::function<void()>> cleanups;

    static VkBufferImageCopy all_texels(const Image& image) {
        return {.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1}, .imageExtent = image.extent};
    }

    template <class Info, class Handle, class Destroy>
    Handle make(VkResult (*create)(VkDevice, const Info*, const VkAllocationCallbacks*, Handle*), Destroy destroy,
                const Info& info) {
        Handle handle;
        check(create(device, &info, nullptr, &handle));
        cleanups.push_back([=, this] { destroy(device, handle, nullptr); });
        return handle;
    }

    VkDeviceMemory allocate(const VkMemoryRequirements& needs, VkMemoryPropertyFlags flags) {
        VkPhysicalDeviceMemoryProperties types;
        vkGetPhysicalDeviceMemoryProperties(physical, &types);
        uint32_t type = 0;
        // Vulkan promises that there is one.
        while (!(needs.memoryTypeBits >> type & 1) || (types.memoryTypes[type].propertyFlags & flags) != flags) type++;
        const VkMemoryAllocateFlagsInfo addressed{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                                  .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
        return make(vkAllocateMemory, vkFreeMemory,
                    {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &addressed, needs.size, type});
    }

    void barrier() {
        const VkMemoryBarrier all{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_MEMORY_WRITE_BIT,
                                  VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
        vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                             VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &all, 0, nullptr, 0,
                             nullptr);
    }
};
