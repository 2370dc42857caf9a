// The translator alone, without Vulkan's loader. It writes the module to the file that its argument names.
#include "guest.h"

static void wrong_arguments_are_refused(void) {
    Gcn2vkTranslator *translator = NULL;
    // Only the size is there to be read.
    uint32_t *cut_short = calloc(1, sizeof *cut_short);
    *cut_short = 4;
    REFUSED(gcn2vk_translator_create((void *)cut_short, &translator), "info->struct_size is 4");
    free(cut_short);

    const Gcn2vkTranslatorInfo wrong[] = {
        {.struct_size = sizeof *wrong + 8},
        {.struct_size = sizeof *wrong, .isa = 4},
        {.struct_size = sizeof *wrong, .options = 1 << 20},
        {.struct_size = sizeof *wrong, .host_json = "{"},
        {.struct_size = sizeof *wrong, .host_json = "{\"colour\": 1}"},
        {.struct_size = sizeof *wrong, .host_json = "{\"subgroup_sizes\": [0, 0]}"},
        {.struct_size = sizeof *wrong, .host_json = "\xff"},
    };
    const char *reasons[] = {"struct_size", "instruction set 4", "unknown bits", "EOF", "colour", "powers", "UTF-8"};
    for (size_t at = 0; at < sizeof wrong / sizeof *wrong; at++) {
        REFUSED(gcn2vk_translator_create(&wrong[at], &translator), reasons[at]);
    }
    EXPECT(translator == NULL);
}

static void a_page_table_holds_its_mappings(void) {
    const uint8_t *bytes;
    size_t size;
    Gcn2vkPageTable *table;
    REFUSED(gcn2vk_page_table_create(&(Gcn2vkMapping){.size = UINT64_MAX}, 1, &bytes, &size, &table), "1 TiB");
    const Gcn2vkMapping mapping = {BUFFER, 256, 0x7000};
    OK(gcn2vk_page_table_create(&mapping, 1, &bytes, &size, &table));
    /* The page, its bytes 0 to 255, and their device address. The other entry is free. */
    const uint32_t entry[4] = {BUFFER >> 16, 0x00ffffff, 0x7000, 0};
    EXPECT(size == 32 && (!memcmp(bytes, entry, sizeof entry) || !memcmp(bytes + 16, entry, sizeof entry)));
    gcn2vk_page_table_destroy(table);
}

int main(int count, char **arguments) {
    EXPECT(count == 2 && *gcn2vk_last_error() == 0);
    wrong_arguments_are_refused();
    a_page_table_holds_its_mappings();

    const Gcn2vkTranslatorInfo info = {.struct_size = sizeof info, .host_json = "{\"subgroup_sizes\": [64, 64]}"};
    Gcn2vkRegisters *registers = dispatch_registers();
    Gcn2vkTranslator *translator;
    Gcn2vkTranslation *translation;
    OK(gcn2vk_translator_create(&info, &translator));
    REFUSED(gcn2vk_translate(translator, 3, registers, &memory, &translation), "there is no part 3");
    const Gcn2vkMemory mute = {.struct_size = sizeof mute};
    REFUSED(gcn2vk_translate(translator, GCN2VK_PART_COMPUTE, registers, &mute, &translation), "memory.read is null");
    words[LAST_WORD] = 0xffffffff;
    FAILS(gcn2vk_translate(translator, GCN2VK_PART_COMPUTE, registers, &memory, &translation), TRANSLATION, "at +0x10");
    words[LAST_WORD] = 0xbf810000;
    OK(gcn2vk_translate(translator, GCN2VK_PART_COMPUTE, registers, &memory, &translation));
    gcn2vk_translator_destroy(translator);

    const Gcn2vkShader *shader;
    Gcn2vkShaderInfo lists = {.struct_size = sizeof lists};
    Gcn2vkModule module = {.struct_size = sizeof module};
    Gcn2vkResource resource = {.struct_size = sizeof resource};
    OK(gcn2vk_translation_shader(translation, &shader));
    OK(gcn2vk_shader_info(shader, &lists));
    OK(gcn2vk_shader_module(shader, 0, &module));
    OK(gcn2vk_shader_resource(shader, 0, &resource));
    EXPECT(lists.set == 0 && lists.module_count == 1 && lists.resource_count == 1);
    EXPECT(module.stage == VK_SHADER_STAGE_COMPUTE_BIT && resource.kind == GCN2VK_RESOURCE_KIND_BUFFER);
    EXPECT(resource.descriptor_type == VK_DESCRIPTOR_TYPE_STORAGE_BUFFER && resource.descriptor_count == 1);
    FILE *file = fopen(arguments[1], "wb");
    EXPECT(file && fwrite(module.words, 4, module.word_count, file) == module.word_count && fclose(file) == 0);

    // A new address needs no new translation. New code does, and so does a new workgroup size.
    const Gcn2vkBindings *bindings;
    OK(gcn2vk_translation_bind(translation, registers, &memory, &bindings));
    expect_the_buffer(bindings, BUFFER);
    words[(TABLE - CODE) / 4] += 0x1000;
    OK(gcn2vk_translation_bind(translation, registers, &memory, &bindings));
    expect_the_buffer(bindings, BUFFER + 0x1000);
    words[1] ^= 1;
    OK(gcn2vk_translation_invalidate(translation));
    FAILS(gcn2vk_translation_bind(translation, registers, &memory, &bindings), MISMATCH, "does not serve");
    words[1] ^= 1;
    OK(gcn2vk_translation_bind(translation, registers, &memory, &bindings));
    OK(gcn2vk_registers_write(registers, 0x2e07, (uint32_t[]){32}, 1));
    FAILS(gcn2vk_translation_bind(translation, registers, &memory, &bindings), MISMATCH, "does not serve");

    gcn2vk_translation_destroy(translation);
    gcn2vk_registers_destroy(registers);
    printf("pass %s\n", gcn2vk_version());
}
