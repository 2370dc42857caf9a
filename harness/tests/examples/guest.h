// A guest with one compute shader, and the checks that the C tests share.
#include <gcn2vk.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition)                                                                  \
    do {                                                                                   \
        if (condition) break;                                                              \
        printf("line %d: %s; last error: %s\n", __LINE__, #condition, gcn2vk_last_error()); \
        exit(1);                                                                           \
    } while (0)
#define OK(call) EXPECT((call) == GCN2VK_RESULT_OK)
#define FAILS(call, code, text) EXPECT((call) == GCN2VK_RESULT_##code && strstr(gcn2vk_last_error(), text))
#define REFUSED(call, text) FAILS(call, INVALID_ARGUMENT, text)

enum { CODE = 0x10000, TABLE = 0x10100, END = 0x10200, BUFFER = 0x200000, LAST_WORD = 4 };

static uint32_t words[(END - CODE) / 4] = {
    0xc0820100,              // s_load_dwordx4 s[4:7], s[0:1], 0
    0xbf8c007f,              // s_waitcnt lgkmcnt(0)
    0xe0702000, 0x80010000,  // buffer_store_dword v0, v0, s[4:7], 0 idxen
    0xbf810000,              // s_endpgm
    // A V# of 64 records of 4 bytes.
    [(TABLE - CODE) / 4] = BUFFER, 4 << 16, 64, 0x00027fac,
};
static bool code_is_newer;

static uint64_t mapped_size(void *user, uint64_t address) {
    EXPECT(user == words);
    return address >= CODE && address < END ? END - address : 0;
}

static Gcn2vkRead read_words(void *user, uint64_t address, uint32_t *dwords, size_t count) {
    if (mapped_size(user, address) < 4 * count || count == 0) return GCN2VK_READ_UNMAPPED;
    if (code_is_newer) return GCN2VK_READ_GPU_NEWER;
    memcpy(dwords, &words[(address - CODE) / 4], 4 * count);
    return GCN2VK_READ_OK;
}

static const Gcn2vkMemory memory = {sizeof memory, words, read_words, mapped_size};

static Gcn2vkRegisters *dispatch_registers(void) {
    Gcn2vkRegisters *registers;
    OK(gcn2vk_registers_create(&registers));
    OK(gcn2vk_registers_write(registers, 0x2e07, (uint32_t[]){64, 1, 1}, 3));  // COMPUTE_NUM_THREAD_*
    OK(gcn2vk_registers_write(registers, 0x2e0c, (uint32_t[]){CODE >> 8}, 1));  // COMPUTE_PGM_LO
    OK(gcn2vk_registers_write(registers, 0x2e13, (uint32_t[]){2 << 1}, 1));  // two user SGPRs
    OK(gcn2vk_registers_write(registers, 0x2e40, (uint32_t[]){TABLE, 0}, 2));  // COMPUTE_USER_DATA_0
    return registers;
}

static void expect_the_buffer(const Gcn2vkBindings *bindings, uint64_t address) {
    Gcn2vkBindingsInfo info = {.struct_size = sizeof info};
    Gcn2vkBuffer buffer = {.struct_size = sizeof buffer};
    OK(gcn2vk_bindings_info(bindings, &info));
    EXPECT(info.buffer_count == 1 && info.image_count == 0 && info.sampler_count == 0);
    OK(gcn2vk_bindings_buffer(bindings, 0, &buffer));
    EXPECT(buffer.address == address && buffer.size == 256 && buffer.written && !buffer.uniform);
    REFUSED(gcn2vk_bindings_buffer(bindings, 1, &buffer), "there is no buffer 1");
    REFUSED(gcn2vk_bindings_buffer(bindings, 0, NULL), "buffer is null");
}
