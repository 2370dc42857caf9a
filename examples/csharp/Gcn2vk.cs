// The part of gcn2vk.h that the example uses. Handles are nint, and C's bool is C#'s: nothing is marshalled.

using System.Runtime.InteropServices;

[assembly: System.Runtime.CompilerServices.DisableRuntimeMarshalling]

public static unsafe class Gcn2vk
{
    const string Library = "gcn2vk_c";

    public const ulong WaitForever = ulong.MaxValue;

    public enum Isa : uint { Gfx7, Neo, Gfx10_3, Ps5 }

    public enum Read : uint { Ok, Unmapped, GpuNewer }

    public struct Gpu()
    {
        public uint StructSize = (uint)sizeof(Gpu);
        public nint GetInstanceProcAddr, Instance, PhysicalDevice;
    }

    public struct DeviceRequest()
    {
        public uint StructSize = (uint)sizeof(DeviceRequest), ExtensionCount;
        public nint Extensions, Features;
    }

    public struct ServiceInfo()
    {
        public uint StructSize = (uint)sizeof(ServiceInfo);
        public Gpu* Gpu;
        public nint Device, Features;
        public byte* CacheFolder;
        public ulong CacheLimit;
        public uint Options, Threads;
        public bool SkipCachedBuilds, KeepLinkedPipelines;
        public uint TableEntries;
    }

    public struct Memory()
    {
        public uint StructSize = (uint)sizeof(Memory);
        public nint User;
        public delegate* unmanaged<nint, ulong, uint*, nuint, Read> Read;
        public delegate* unmanaged<nint, ulong, ulong> MappedSize;
    }

    public struct Prepared()
    {
        public uint StructSize = (uint)sizeof(Prepared);
        public bool IsMesh;
        public uint MeshGroupsX, MeshGroupsY;
        public ulong Pipeline, Layout;
        public nint Bindings;
    }

    public struct Buffer
    {
        public uint StructSize, Size;
        public ulong Address;
        public bool Written, Uniform;
    }

    public struct Binder()
    {
        public uint StructSize = (uint)sizeof(Binder);
        public nint User;
        public delegate* unmanaged<nint, Buffer*, Renderer.BufferInfo*, bool> Buffer;
        public nint Image;
        public delegate* unmanaged<nint, uint*, nuint, Renderer.BufferInfo*, bool> Constants;
        public nint PageTable, Gds, Workspace;
    }

    public struct Counters()
    {
        public uint StructSize = (uint)sizeof(Counters);
        public ulong Hits, Misses, Pending, Translated, Refused, StalledNanoseconds, Pipelines, Queued;
    }

    /// Throws for any result but GCN2VK_RESULT_OK.
    public static void Check(int result)
    {
        if (result != 0) throw new ExternalException(Marshal.PtrToStringUTF8(gcn2vk_last_error()), result);
    }

    [DllImport(Library)] static extern nint gcn2vk_last_error();
    [DllImport(Library)] public static extern int gcn2vk_features_supported(Gpu* gpu, nint* features);
    [DllImport(Library)] public static extern int gcn2vk_features_request(nint features, DeviceRequest* request);
    [DllImport(Library)] public static extern void gcn2vk_features_destroy(nint features);
    [DllImport(Library)] public static extern int gcn2vk_service_create(ServiceInfo* info, nint* service);
    [DllImport(Library)] public static extern int gcn2vk_service_end_frame(nint service, ulong* frame);
    [DllImport(Library)] public static extern int gcn2vk_service_finish_frame(nint service, ulong frame);
    [DllImport(Library)] public static extern int gcn2vk_service_counters(nint service, Counters* counters);
    [DllImport(Library)] public static extern void gcn2vk_service_destroy(nint service);
    [DllImport(Library)] public static extern int gcn2vk_context_create(nint service, Isa isa, nint* context);
    [DllImport(Library)] public static extern void gcn2vk_context_destroy(nint context);
    [DllImport(Library)] public static extern int gcn2vk_registers_create(nint* registers);
    [DllImport(Library)]
    public static extern int gcn2vk_registers_set_dispatch(nint registers, uint x, uint y, uint z, uint initiator);
    [DllImport(Library)]
    public static extern int gcn2vk_registers_write(nint registers, uint at, uint* values, uint count);
    [DllImport(Library)] public static extern void gcn2vk_registers_destroy(nint registers);
    [DllImport(Library)] public static extern int gcn2vk_workgroups(nint registers, uint* dimensions);
    [DllImport(Library)] public static extern int gcn2vk_record(nint context, nint commands, Binder* binder);
    [DllImport(Library)]
    public static extern int gcn2vk_dispatch(nint context, nint registers, Memory* memory,
        ulong timeoutNs, Prepared* prepared);
}
