// Runs a capture through gcn2vk and checks what comes out. It takes draws and dispatches whose images are plain 2D
// colour images; `gcn2vk run` takes all.
//
//     draw_capture CAPTURE [--cache DIR] [--without FEATURE]...

#include <gcn2vk.h>

#include <algorithm>
#include <cstdio>
#include <map>
#include <memory>

#include "capture.hpp"
#include "renderer.hpp"

static void check(Gcn2vkResult result) {
    if (result != GCN2VK_RESULT_OK) throw std::runtime_error(gcn2vk_last_error());
}

// The handle that `create` makes, which destroys itself.
template <class Handle, class Create, class... Arguments>
static auto own(void (*destroy)(Handle*), Create create, Arguments... arguments) {
    Handle* handle;
    check(create(arguments..., &handle));
    return std::unique_ptr<Handle, void (*)(Handle*)>(handle, destroy);
}

// The emulator's guest memory, and its buffer and texture caches.
struct Guest {
    Renderer& renderer;
    const Capture& capture;
    std::map<uint64_t, Buffer> regions;
    std::map<uint64_t, Image> images;
    VkBuffer gds{};

    // The buffer that holds an address and the offset in it, or null.
    std::pair<const Buffer*, uint64_t> locate(uint64_t address) const {
        auto found = regions.upper_bound(address);
        if (found == regions.begin()) return {};
        const auto& [first, buffer] = *--found;
        return {address - first < buffer.bytes.size() ? &buffer : nullptr, address - first};
    }

    std::span<const char> bytes(uint64_t address) const {
        const auto [buffer, offset] = locate(address);
        return buffer ? buffer->bytes.subspan(offset) : std::span<char>();
    }

    const Image& image(uint64_t address, VkFormat format, VkImageUsageFlags usage) {
        for (const Json& entry : capture.json.at("images")) {
            if (hex(entry.at("address")) != address || images.contains(address)) continue;
            const VkExtent3D extent{entry.at("extent").at(0), entry.at("extent").at(1), entry.at("extent").at(2)};
            if (extent.depth != 1 || entry.at("levels") != 1 || entry.at("layers") != 1 || entry.at("samples") != 1) {
                throw std::runtime_error("this example takes only images with one level, layer and sample");
            }
            images.emplace(address, renderer.image(format, extent, usage, capture.data(entry)));
        }
        if (!images.contains(address)) throw std::runtime_error("the capture lacks an image that it uses");
        return images.at(address);
    }

    VkDescriptorBufferInfo stream(const void* bytes, size_t size) {
        return {renderer.buffer(size, {static_cast<const char*>(bytes), size}).handle, 0, size};
    }

    // Runs a callback's body. No exception may cross the C interface.
    template <class Body>
    static bool guarded(void* user, Body body) noexcept try {
        body(*static_cast<Guest*>(user));
        return true;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "error: %s\n", error.what());
        return false;
    }
};

static Gcn2vkMemory memory_of(Guest& guest) {
    return {
        .struct_size = sizeof(Gcn2vkMemory),
        .user = &guest,
        .read = [](void* user, uint64_t address, uint32_t* dwords, size_t count) -> Gcn2vkRead {
            const auto bytes = static_cast<Guest*>(user)->bytes(address);
            if (bytes.size() < 4 * count) return GCN2VK_READ_UNMAPPED;
            std::copy_n(bytes.begin(), 4 * count, reinterpret_cast<char*>(dwords));
            return GCN2VK_READ_OK;
        },
        .mapped_size = [](void* user, uint64_t at) -> uint64_t { return static_cast<Guest*>(user)->bytes(at).size(); },
    };
}

static bool bind_buffer(void* user, const Gcn2vkBuffer* wanted, VkDescriptorBufferInfo* out) {
    return Guest::guarded(user, [&](Guest& guest) {
        const auto [buffer, offset] = guest.locate(wanted->address);
        if (buffer && wanted->size) {
            *out = {buffer->handle, offset, std::min<uint64_t>(wanted->size, buffer->bytes.size() - offset)};
        } else {
            const uint32_t zeros[4] = {};
            *out = guest.stream(zeros, sizeof zeros);
        }
    });
}

static bool bind_image(void* user, const Gcn2vkImage* wanted, VkDescriptorImageInfo* out) {
    return Guest::guarded(user, [&](Guest& guest) {
        const VkImageViewType type = wanted->view_type;
        const bool flat = type == VK_IMAGE_VIEW_TYPE_2D || type == VK_IMAGE_VIEW_TYPE_2D_ARRAY;
        if (!flat || wanted->depth || wanted->samples != 1) throw std::runtime_error("this example has only 2D images");
        const Image image = wanted->is_null ? guest.renderer.image(wanted->format, wanted->extent, wanted->usage, {})
                                            : guest.image(wanted->address, wanted->format, wanted->usage);
        out->imageView = guest.renderer.view(image, type, wanted->format, wanted->components);
        out->imageLayout = VK_IMAGE_LAYOUT_GENERAL;
    });
}

static bool bind_constants(void* user, const uint32_t* dwords, size_t count, VkDescriptorBufferInfo* out) {
    return Guest::guarded(user, [&](Guest& guest) { *out = guest.stream(dwords, 4 * count); });
}

static bool bind_page_table(void* user, bool, VkDescriptorBufferInfo* out) {
    return Guest::guarded(user, [&](Guest& guest) {
        std::vector<Gcn2vkMapping> mappings;
        for (const auto& [address, buffer] : guest.regions) {
            mappings.push_back({address, buffer.bytes.size(), guest.renderer.address(buffer)});
        }
        const uint8_t* bytes;
        size_t size;
        const auto table =
            own(gcn2vk_page_table_destroy, gcn2vk_page_table_create, mappings.data(), mappings.size(), &bytes, &size);
        *out = guest.stream(bytes, size);
    });
}

static bool bind_gds(void* user, VkDescriptorBufferInfo* out) {
    return Guest::guarded(user, [&](Guest& guest) {
        if (!guest.gds) guest.gds = guest.renderer.buffer(64 << 10, {}).handle;
        *out = {guest.gds, 0, VK_WHOLE_SIZE};
    });
}

struct Packet {
    uint32_t count, instances;
    uint64_t indices;
    uint32_t bits;
};

// Begins rendering to the answer's targets, and draws.
static void draw(Gcn2vkContext* context, const Gcn2vkPrepared& prepared, Guest& guest, const Packet& packet) {
    Gcn2vkDrawState state{.struct_size = sizeof state};
    check(gcn2vk_context_draw_state(context, &state));
    if (state.depth.format || state.stencil.format) throw std::runtime_error("this example has no depth targets");

    VkRect2D area{{}, {state.scissors[0].offset.x + state.scissors[0].extent.width,
                       state.scissors[0].offset.y + state.scissors[0].extent.height}};
    std::vector<VkRenderingAttachmentInfo> colors;
    for (const Gcn2vkTarget& target : std::span(state.color, state.color_count)) {
        colors.push_back(
            {.sType = VK_STRUCTURE_TYPE_RENDERING_ATTACHMENT_INFO, .imageLayout = VK_IMAGE_LAYOUT_GENERAL});
        if (target.format == VK_FORMAT_UNDEFINED) continue;
        const Image& image = guest.image(target.address, target.format, VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT);
        colors.back().imageView = guest.renderer.view(image, VK_IMAGE_VIEW_TYPE_2D, target.format, {});
        area.extent.width = std::min(area.extent.width, image.extent.width);
        area.extent.height = std::min(area.extent.height, image.extent.height);
    }
    const VkRenderingInfo rendering{.sType = VK_STRUCTURE_TYPE_RENDERING_INFO,
                                    .renderArea = area,
                                    .layerCount = 1,
                                    .colorAttachmentCount = state.color_count,
                                    .pColorAttachments = colors.data()};

    const VkCommandBuffer commands = guest.renderer.commands;
    vkCmdBeginRendering(commands, &rendering);
    if (prepared.is_mesh) {
        const auto found = vkGetDeviceProcAddr(guest.renderer.device, "vkCmdDrawMeshTasksEXT");
        const auto [x, y] = prepared.mesh_groups;
        reinterpret_cast<PFN_vkCmdDrawMeshTasksEXT>(found)(commands, x, y, 1);
    } else if (packet.bits == 0) {
        vkCmdDraw(commands, packet.count, packet.instances, state.vertex_offset, 0);
    } else {
        const auto [buffer, offset] = guest.locate(packet.indices);
        if (!buffer || packet.bits == 8) throw std::runtime_error("the indices are not mapped, or have 8 bits");
        const VkIndexType type = packet.bits == 16 ? VK_INDEX_TYPE_UINT16 : VK_INDEX_TYPE_UINT32;
        vkCmdBindIndexBuffer(commands, buffer->handle, offset, type);
        vkCmdDrawIndexed(commands, packet.count, packet.instances, 0, state.vertex_offset, 0);
    }
    vkCmdEndRendering(commands);
}

static bool run(const Capture& capture, const char* cache, const std::vector<const char*>& without) {
    // 1. Make the device with the features that gcn2vk asks for.
    Renderer renderer;
    const Gcn2vkGpu gpu{sizeof gpu, vkGetInstanceProcAddr, renderer.instance, renderer.physical};
    const auto features = own(gcn2vk_features_destroy, gcn2vk_features_supported, &gpu);
    for (const char* name : without) check(gcn2vk_features_set(features.get(), name, false));
    Gcn2vkDeviceRequest request{.struct_size = sizeof request};
    check(gcn2vk_features_request(features.get(), &request));
    renderer.open(request.features, {request.extensions, request.extension_count});

    // 2. Start the service, and a context for this thread.
    const Gcn2vkServiceInfo info{.struct_size = sizeof info,
                                 .gpu = &gpu,
                                 .device = renderer.device,
                                 .features = features.get(),
                                 .cache_folder = cache};
    const auto service = own(gcn2vk_service_destroy, gcn2vk_service_create, &info);
    const std::map<std::string, Gcn2vkIsa> isas{
        {"gfx7", GCN2VK_ISA_GFX7}, {"neo", GCN2VK_ISA_NEO}, {"gfx10.3", GCN2VK_ISA_GFX10_3}, {"ps5", GCN2VK_ISA_PS5}};
    const auto context =
        own(gcn2vk_context_destroy, gcn2vk_context_create, service.get(), isas.at(capture.json.at("isa")));

    // 3. Keep the guest's registers and memory, as its packets and its CPU write them.
    const auto registers = own(gcn2vk_registers_destroy, gcn2vk_registers_create);
    for (const auto& [offset, text] : capture.json.at("registers").items()) {
        const uint32_t value = hex(text);
        check(gcn2vk_registers_write(registers.get(), hex(offset), &value, 1));
    }
    Guest guest{renderer, capture, {}, {}};
    for (const Json& region : capture.json.at("memory")) {
        guest.regions.emplace(hex(region.at("address")), renderer.buffer(region.at("size"), capture.data(region)));
    }
    const Gcn2vkMemory memory = memory_of(guest);
    const Gcn2vkBinder binder{.struct_size = sizeof binder,
                              .user = &guest,
                              .buffer = bind_buffer,
                              .image = bind_image,
                              .constants = bind_constants,
                              .page_table = bind_page_table,
                              .gds = bind_gds};

    // 4. At the packet: ask, record the answer, and draw or dispatch.
    const Json& command = capture.json.at("command");
    Gcn2vkPrepared prepared{.struct_size = sizeof prepared};
    if (command.at("type") == "draw") {
        if (command.contains("indirect")) throw std::runtime_error("this example has no indirect draws");
        const Json& index = command.at("index");
        const Packet packet{command.at("count"), command.at("instances"),
                            index.is_null() ? 0 : hex(index.at("address")),
                            index.is_null() ? 0 : uint32_t(index.at("bits"))};
        check(gcn2vk_registers_set_draw(registers.get(), packet.count, packet.instances, packet.indices, packet.bits));
        check(gcn2vk_draw(context.get(), registers.get(), &memory, GCN2VK_WAIT_FOREVER, &prepared));
        check(gcn2vk_record(context.get(), renderer.commands, &binder));
        draw(context.get(), prepared, guest, packet);
    } else {
        std::array<uint32_t, 3> groups = command.at("groups");
        const uint32_t initiator = hex(command.at("initiator"));
        check(gcn2vk_registers_set_dispatch(registers.get(), groups[0], groups[1], groups[2], initiator));
        check(gcn2vk_dispatch(context.get(), registers.get(), &memory, GCN2VK_WAIT_FOREVER, &prepared));
        check(gcn2vk_record(context.get(), renderer.commands, &binder));
        check(gcn2vk_workgroups(registers.get(), groups.data()));
        vkCmdDispatch(renderer.commands, groups[0], groups[1], groups[2]);
    }
    for (const auto& [address, image] : guest.images) renderer.download(image);

    // 5. Say when the frame has ended, and when the GPU has finished it.
    uint64_t frame;
    check(gcn2vk_service_end_frame(service.get(), &frame));
    renderer.submit_and_wait();
    check(gcn2vk_service_finish_frame(service.get(), frame));
    check(gcn2vk_service_flush_cache(service.get()));

    const bool right = std::ranges::all_of(capture.json.at("expect"), [&](const Json& expect) {
        if (expect.contains("memory")) return capture.matches(expect, guest.bytes(hex(expect["memory"])));
        return capture.matches(expect, guest.images.at(hex(expect.at("image"))).texels.bytes);
    });
    Gcn2vkCounters counters{.struct_size = sizeof counters};
    check(gcn2vk_service_counters(service.get(), &counters));
    std::printf("%s, stages translated: %u\n", right ? "pass" : "fail", unsigned(counters.translated));
    return right;
}

int main(int count, char** arguments) try {
    const char* cache = nullptr;
    std::vector<const char*> without;
    bool understood = count % 2 == 0;
    for (int at = 2; understood && at < count; at += 2) {
        const std::string_view option = arguments[at];
        if (option == "--cache") cache = arguments[at + 1];
        else if (option == "--without") without.push_back(arguments[at + 1]);
        else understood = false;
    }
    if (!understood) {
        std::fputs("usage: draw_capture CAPTURE [--cache DIR] [--without FEATURE]...\n", stderr);
        return 2;
    }
    const auto log = [](void*, Gcn2vkLogLevel, const char* message) { std::fprintf(stderr, "gcn2vk: %s\n", message); };
    check(gcn2vk_set_log(GCN2VK_LOG_WARNING, log, nullptr));
    return run(Capture(arguments[1]), cache, without) ? 0 : 1;
} catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
}
