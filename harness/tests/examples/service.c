// The service's answers other than success. Its argument names a file, in which no cache can be made.
#include <vulkan/vulkan.h>

#include "guest.h"

static char logged[1024];

static void remember(void *user, Gcn2vkLogLevel level, const char *message) {
    if (level == GCN2VK_LOG_WARNING) snprintf(user, sizeof logged, "%s", message);
}

static bool refuse(void *user, const Gcn2vkBuffer *buffer, VkDescriptorBufferInfo *out) {
    EXPECT(user == words && buffer->address == BUFFER && out->buffer == VK_NULL_HANDLE);
    return false;
}

static void a_binder_can_give_a_draw_up(VkDevice device, Gcn2vkContext *context) {
    VkCommandBufferAllocateInfo one = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                       .commandBufferCount = 1};
    const VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO};
    const VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    VkCommandBuffer commands;
    EXPECT(!vkCreateCommandPool(device, &pool, NULL, &one.commandPool));
    EXPECT(!vkAllocateCommandBuffers(device, &one, &commands) && !vkBeginCommandBuffer(commands, &begin));
    Gcn2vkBinder binder = {.struct_size = sizeof binder, .user = words};
    REFUSED(gcn2vk_record(context, VK_NULL_HANDLE, &binder), "commands is null");
    REFUSED(gcn2vk_record(context, commands, &binder), "binder.buffer is null");
    binder.buffer = refuse;
    FAILS(gcn2vk_record(context, commands, &binder), CALLBACK, "binder.buffer failed");
    vkDestroyCommandPool(device, one.commandPool, NULL);
}

static void ask(VkDevice device, Gcn2vkService *service, Gcn2vkContext *context) {
    Gcn2vkRegisters *registers = dispatch_registers();
    Gcn2vkPrepared prepared = {0};
    Gcn2vkDrawState state = {.struct_size = sizeof state};
    REFUSED(gcn2vk_dispatch(context, registers, &memory, GCN2VK_WAIT_FOREVER, &prepared), "prepared->struct_size is 0");
    REFUSED(gcn2vk_context_draw_state(context, &state), "no answer");
    prepared.struct_size = sizeof prepared;
    uint32_t count, groups[] = {5, 1, 1};
    REFUSED(gcn2vk_registers_set_draw(registers, 3, 1, 0, 24), "index_bits is 24");
    OK(gcn2vk_registers_set_draw(registers, 3, 1, 0, 0));
    OK(gcn2vk_registers_read(registers, 0xc24c, &count));  // VGT_NUM_INDICES
    OK(gcn2vk_registers_write(registers, 0x2e04, (uint32_t[]){2}, 1));  // COMPUTE_START_X
    OK(gcn2vk_registers_set_dispatch(registers, 5, 1, 1, 1));
    OK(gcn2vk_workgroups(registers, groups));
    EXPECT(count == 3 && groups[0] == 3);

    // A compile thread may win the race with the first call.
    const Gcn2vkResult first = gcn2vk_dispatch(context, registers, &memory, GCN2VK_WAIT_NEVER, &prepared);
    EXPECT(first == GCN2VK_RESULT_PENDING || first == GCN2VK_RESULT_OK);
    OK(gcn2vk_dispatch(context, registers, &memory, 600000000000, &prepared));
    OK(gcn2vk_dispatch(context, registers, &memory, GCN2VK_WAIT_NEVER, &prepared));
    EXPECT(prepared.pipeline && prepared.layout && !prepared.is_mesh);
    expect_the_buffer(prepared.bindings, BUFFER);
    REFUSED(gcn2vk_context_draw_state(context, &state), "a dispatch");
    const Gcn2vkShader *compute, *pixel;
    OK(gcn2vk_context_shader(context, 0, &compute));
    OK(gcn2vk_context_shader(context, 1, &pixel));
    EXPECT(compute && !pixel);
    a_binder_can_give_a_draw_up(device, context);

    Gcn2vkCounters counters = {.struct_size = sizeof counters};
    OK(gcn2vk_service_counters(service, &counters));
    EXPECT(counters.hits >= 1 && counters.hits + counters.misses == 3 && counters.translated == 1);
    EXPECT(counters.pending == (first == GCN2VK_RESULT_PENDING) && counters.pipelines == 1);

    uint64_t address, size;
    code_is_newer = true;
    OK(gcn2vk_service_invalidate(service, CODE, UINT64_MAX));
    FAILS(gcn2vk_dispatch(context, registers, &memory, GCN2VK_WAIT_FOREVER, &prepared), NEEDS_FLUSH, "on the GPU");
    OK(gcn2vk_last_flush_range(&address, &size));
    EXPECT(address == CODE && size >= 4);
    REFUSED(gcn2vk_context_shader(context, 0, &compute), "no answer");
    code_is_newer = false;

    words[LAST_WORD] = 0xffffffff;
    OK(gcn2vk_service_invalidate(service, CODE + 4 * LAST_WORD, 4));
    FAILS(gcn2vk_dispatch(context, registers, &memory, GCN2VK_WAIT_FOREVER, &prepared), TRANSLATION, "at +0x10");
    EXPECT(strcmp(logged, gcn2vk_last_error()) == 0);
    words[LAST_WORD] = 0xbf810000;
    OK(gcn2vk_service_invalidate(service, CODE, 256));
    OK(gcn2vk_announce(context, GCN2VK_PART_COMPUTE, registers, &memory));
    OK(gcn2vk_service_wait_idle(service));
    OK(gcn2vk_dispatch(context, registers, &memory, GCN2VK_WAIT_NEVER, &prepared));
    gcn2vk_registers_destroy(registers);
}

int main(int count, char **arguments) {
    EXPECT(count == 2);
    REFUSED(gcn2vk_set_log(9, remember, logged), "log level 9");
    OK(gcn2vk_set_log(GCN2VK_LOG_WARNING, remember, logged));

    const VkApplicationInfo app = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_3};
    const VkInstanceCreateInfo instance = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &app};
    Gcn2vkGpu gpu = {.struct_size = sizeof gpu, .get_instance_proc_addr = vkGetInstanceProcAddr};
    Gcn2vkFeatures *wanted, *enabled;
    EXPECT(!vkCreateInstance(&instance, NULL, &gpu.instance));
    REFUSED(gcn2vk_features_supported(&gpu, &wanted), "gpu.physical_device is null");
    EXPECT(vkEnumeratePhysicalDevices(gpu.instance, &(uint32_t){1}, &gpu.physical_device) >= 0);
    OK(gcn2vk_features_supported(&gpu, &wanted));
    REFUSED(gcn2vk_features_set(wanted, "warp_drive", true), "there is no feature warp_drive");
    OK(gcn2vk_features_set(wanted, "float64", false));

    Gcn2vkDeviceRequest request = {.struct_size = sizeof request};
    OK(gcn2vk_features_request(wanted, &request));
    EXPECT(!request.features->features.shaderFloat64);
    const VkDeviceQueueCreateInfo queue = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1, .pQueuePriorities = &(float){1}};
    const VkDeviceCreateInfo device = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                       .pNext = request.features,
                                       .queueCreateInfoCount = 1,
                                       .pQueueCreateInfos = &queue,
                                       .enabledExtensionCount = request.extension_count,
                                       .ppEnabledExtensionNames = request.extensions};
    OK(gcn2vk_features_enabled_by(&device, &enabled));
    EXPECT(strcmp(gcn2vk_feature_name(0), "required") == 0);
    for (uint32_t index = 0; gcn2vk_feature_name(index); index++) {
        bool asked, got;
        OK(gcn2vk_features_get(wanted, gcn2vk_feature_name(index), &asked));
        OK(gcn2vk_features_get(enabled, gcn2vk_feature_name(index), &got));
        EXPECT(asked == got);
    }

    Gcn2vkServiceInfo info = {.struct_size = sizeof info, .gpu = &gpu, .features = wanted};
    Gcn2vkService *service;
    Gcn2vkContext *context;
    REFUSED(gcn2vk_service_create(&info, &service), "info.device is null");
    EXPECT(!vkCreateDevice(gpu.physical_device, &device, NULL, &info.device));
    OK(gcn2vk_features_set(wanted, "required", false));
    FAILS(gcn2vk_service_create(&info, &service), UNSUPPORTED, "required");
    info.features = enabled;
    info.cache_folder = arguments[1];
    OK(gcn2vk_service_create(&info, &service));
    EXPECT(strstr(logged, "from memory"));
    FAILS(gcn2vk_service_flush_cache(service), SYSTEM, arguments[1]);
    gcn2vk_features_destroy(wanted);
    gcn2vk_features_destroy(enabled);

    OK(gcn2vk_context_create(service, GCN2VK_ISA_GFX7, &context));
    ask(info.device, service, context);
    // Either may go first.
    gcn2vk_service_destroy(service);
    gcn2vk_context_destroy(context);
    vkDestroyDevice(info.device, NULL);
    vkDestroyInstance(gpu.instance, NULL);
    puts("pass");
}
