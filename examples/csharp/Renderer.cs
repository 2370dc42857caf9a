// Stands in for an emulator's Vulkan binding, such as Silk.NET. Nothing here knows of gcn2vk.
// Each structure names only the fields that are not zero, at their offsets on a 64-bit system.

using System.Runtime.InteropServices;

public sealed unsafe class Renderer : IDisposable
{
    const string Library = "vulkan";

    public struct BufferInfo
    {
        public ulong Buffer, Offset, Range;
    }

    /// A buffer that the CPU sees.
    public readonly record struct Buffer(ulong Handle, nint Mapped, ulong Size);

    public readonly nint GetInstanceProcAddr, Instance, PhysicalDevice;
    public nint Device, Commands;
    readonly Stack<Action> cleanups = new();

    public Renderer()
    {
        var loader = NativeLibrary.Load(OperatingSystem.IsWindows() ? "vulkan-1" : "libvulkan.so.1");
        NativeLibrary.SetDllImportResolver(typeof(Renderer).Assembly, (name, _, _) => name == Library ? loader : 0);
        GetInstanceProcAddr = NativeLibrary.GetExport(loader, "vkGetInstanceProcAddr");
        var application = new ApplicationInfo();
        var info = new InstanceCreateInfo { Application = &application };
        nint instance, physical;
        uint one = 1;
        Check(vkCreateInstance(&info, 0, &instance));
        Check(vkEnumeratePhysicalDevices(instance, &one, &physical));
        (Instance, PhysicalDevice) = (instance, physical);
        cleanups.Push(() => vkDestroyInstance(Instance, 0));
    }

    /// Makes the device with a queue of family 0, and begins the command buffer.
    public void Open(nint features, nint extensions, uint extensionCount)
    {
        var priority = 1f;
        var queue = new QueueCreateInfo { Priorities = &priority };
        var info = new DeviceCreateInfo
        {
            Next = features, Queues = &queue, Extensions = extensions, ExtensionCount = extensionCount,
        };
        nint device, commands;
        Check(vkCreateDevice(PhysicalDevice, &info, 0, &device));
        Device = device;
        cleanups.Push(() => vkDestroyDevice(Device, 0));
        var (poolInfo, begin) = (new Plain { Type = 39 }, new Plain { Type = 42 });
        var allocate = new CommandsAllocateInfo();
        Check(vkCreateCommandPool(device, &poolInfo, 0, &allocate.Pool));
        var pool = allocate.Pool;
        cleanups.Push(() => vkDestroyCommandPool(Device, pool, 0));
        Check(vkAllocateCommandBuffers(device, &allocate, &commands));
        Check(vkBeginCommandBuffer(Commands = commands, &begin));
    }

    /// A uniform and storage buffer of `size` bytes: `content`, then zeros.
    public Buffer Upload(ulong size, ReadOnlySpan<byte> content)
    {
        const uint visibleAndCoherent = 6;
        var info = new BufferCreateInfo { Size = size };
        var (needs, types, allocate) = (new MemoryRequirements(), new MemoryProperties(), new MemoryAllocateInfo());
        ulong buffer, memory;
        nint mapped;
        Check(vkCreateBuffer(Device, &info, 0, &buffer));
        vkGetBufferMemoryRequirements(Device, buffer, &needs);
        vkGetPhysicalDeviceMemoryProperties(PhysicalDevice, &types);
        while ((needs.TypeBits >> allocate.Index & 1) == 0
            || (types.FlagsAndHeaps[2 * allocate.Index] & visibleAndCoherent) != visibleAndCoherent) allocate.Index++;
        allocate.Size = needs.Size;
        Check(vkAllocateMemory(Device, &allocate, 0, &memory));
        var (keptBuffer, keptMemory) = (buffer, memory);
        cleanups.Push(() => vkFreeMemory(Device, keptMemory, 0));
        cleanups.Push(() => vkDestroyBuffer(Device, keptBuffer, 0));
        Check(vkBindBufferMemory(Device, buffer, memory, 0));
        Check(vkMapMemory(Device, memory, 0, size, 0, &mapped));
        var bytes = new Span<byte>((void*)mapped, (int)size);
        bytes.Clear();
        content.CopyTo(bytes);
        return new(buffer, mapped, size);
    }

    /// Dispatches, runs the commands, and waits until the CPU can read what they wrote.
    public void DispatchAndWait(uint x, uint y, uint z)
    {
        const uint computeStage = 0x800, hostStage = 0x4000;
        nint queue, commands = Commands;
        var (barrier, submit) = (new HostBarrier(), new SubmitInfo { Commands = &commands });
        vkCmdDispatch(commands, x, y, z);
        vkCmdPipelineBarrier(commands, computeStage, hostStage, 0, 1, &barrier, 0, 0, 0, 0);
        Check(vkEndCommandBuffer(commands));
        vkGetDeviceQueue(Device, 0, 0, &queue);
        Check(vkQueueSubmit(queue, 1, &submit, 0));
        Check(vkQueueWaitIdle(queue));
    }

    public void Dispose()
    {
        while (cleanups.TryPop(out var cleanup)) cleanup();
    }

    static void Check(int result)
    {
        if (result < 0) throw new ExternalException($"Vulkan error {result}", result);
    }

    [StructLayout(LayoutKind.Explicit, Size = 32)]
    struct Plain()
    {
        [FieldOffset(0)] public uint Type;
    }

    [StructLayout(LayoutKind.Explicit, Size = 48)]
    struct ApplicationInfo()
    {
        [FieldOffset(44)] public uint ApiVersion = 1 << 22 | 3 << 12;
    }

    [StructLayout(LayoutKind.Explicit, Size = 64)]
    struct InstanceCreateInfo()
    {
        [FieldOffset(0)] public uint Type = 1;
        [FieldOffset(24)] public ApplicationInfo* Application;
    }

    [StructLayout(LayoutKind.Explicit, Size = 40)]
    struct QueueCreateInfo()
    {
        [FieldOffset(0)] public uint Type = 2;
        [FieldOffset(24)] public uint Count = 1;
        [FieldOffset(32)] public float* Priorities;
    }

    [StructLayout(LayoutKind.Explicit, Size = 72)]
    struct DeviceCreateInfo()
    {
        [FieldOffset(0)] public uint Type = 3;
        [FieldOffset(8)] public nint Next;
        [FieldOffset(20)] public uint QueueCount = 1;
        [FieldOffset(24)] public QueueCreateInfo* Queues;
        [FieldOffset(48)] public uint ExtensionCount;
        [FieldOffset(56)] public nint Extensions;
    }

    [StructLayout(LayoutKind.Explicit, Size = 32)]
    struct CommandsAllocateInfo()
    {
        [FieldOffset(0)] public uint Type = 40;
        [FieldOffset(16)] public ulong Pool;
        [FieldOffset(28)] public uint Count = 1;
    }

    [StructLayout(LayoutKind.Explicit, Size = 56)]
    struct BufferCreateInfo()
    {
        [FieldOffset(0)] public uint Type = 12;
        [FieldOffset(24)] public ulong Size;
        [FieldOffset(32)] public uint UniformAndStorage = 0x30;
    }

    [StructLayout(LayoutKind.Explicit, Size = 24)]
    struct MemoryRequirements()
    {
        [FieldOffset(0)] public ulong Size;
        [FieldOffset(16)] public uint TypeBits;
    }

    [StructLayout(LayoutKind.Explicit, Size = 520)]
    struct MemoryProperties()
    {
        [FieldOffset(4)] public fixed uint FlagsAndHeaps[64];
    }

    [StructLayout(LayoutKind.Explicit, Size = 32)]
    struct MemoryAllocateInfo()
    {
        [FieldOffset(0)] public uint Type = 5;
        [FieldOffset(16)] public ulong Size;
        [FieldOffset(24)] public int Index;
    }

    [StructLayout(LayoutKind.Explicit, Size = 24)]
    struct HostBarrier()
    {
        [FieldOffset(0)] public uint Type = 46;
        [FieldOffset(16)] public uint ShaderWrite = 0x40;
        [FieldOffset(20)] public uint HostRead = 0x2000;
    }

    [StructLayout(LayoutKind.Explicit, Size = 72)]
    struct SubmitInfo()
    {
        [FieldOffset(0)] public uint Type = 4;
        [FieldOffset(40)] public uint Count = 1;
        [FieldOffset(48)] public nint* Commands;
    }

    [DllImport(Library)] static extern int vkCreateInstance(InstanceCreateInfo* info, nint _, nint* instance);
    [DllImport(Library)] static extern void vkDestroyInstance(nint instance, nint _);
    [DllImport(Library)] static extern int vkEnumeratePhysicalDevices(nint instance, uint* count, nint* devices);
    [DllImport(Library)] static extern void vkGetPhysicalDeviceMemoryProperties(nint physical, MemoryProperties* types);
    [DllImport(Library)] static extern int vkCreateDevice(nint physical, DeviceCreateInfo* info, nint _, nint* device);
    [DllImport(Library)] static extern void vkDestroyDevice(nint device, nint _);
    [DllImport(Library)] static extern void vkGetDeviceQueue(nint device, uint family, uint index, nint* queue);
    [DllImport(Library)] static extern int vkCreateCommandPool(nint device, Plain* info, nint _, ulong* pool);
    [DllImport(Library)] static extern void vkDestroyCommandPool(nint device, ulong pool, nint _);
    [DllImport(Library)]
    static extern int vkAllocateCommandBuffers(nint device, CommandsAllocateInfo* info, nint* made);
    [DllImport(Library)] static extern int vkBeginCommandBuffer(nint commands, Plain* info);
    [DllImport(Library)] static extern int vkEndCommandBuffer(nint commands);
    [DllImport(Library)] static extern int vkCreateBuffer(nint device, BufferCreateInfo* info, nint _, ulong* buffer);
    [DllImport(Library)] static extern void vkDestroyBuffer(nint device, ulong buffer, nint _);
    [DllImport(Library)]
    static extern void vkGetBufferMemoryRequirements(nint device, ulong of, MemoryRequirements* needs);
    [DllImport(Library)]
    static extern int vkAllocateMemory(nint device, MemoryAllocateInfo* info, nint _, ulong* memory);
    [DllImport(Library)] static extern void vkFreeMemory(nint device, ulong memory, nint _);
    [DllImport(Library)] static extern int vkBindBufferMemory(nint device, ulong buffer, ulong memory, ulong offset);
    [DllImport(Library)]
    static extern int vkMapMemory(nint device, ulong memory, ulong at, ulong size, uint _, nint* bytes);
    [DllImport(Library)] static extern void vkCmdDispatch(nint commands, uint x, uint y, uint z);
    [DllImport(Library)] static extern int vkQueueSubmit(nint queue, uint count, SubmitInfo* info, ulong fence);
    [DllImport(Library)] static extern int vkQueueWaitIdle(nint queue);
    [DllImport(Library)]
    static extern void vkCmdPipelineBarrier(nint commands, uint before, uint after, uint flags, uint count,
        HostBarrier* barriers, uint bufferCount, nint buffers, uint imageCount, nint images);
}
