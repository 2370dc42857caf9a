// Runs a captured dispatch through gcn2vk and checks its output. It takes dispatches that use only buffers, and whose
// output is u32 or f32; `gcn2vk run` takes all.
//
//     DispatchCapture CAPTURE

using System.Runtime.InteropServices;
using System.Text.Json.Nodes;
using static Gcn2vk;

static unsafe class Program
{
    static readonly Renderer renderer = new();

    /// The emulator's guest memory, by address.
    static readonly Dictionary<ulong, Renderer.Buffer> regions = [];

    /// The buffer that holds an address and the offset in it; an empty one if there is none.
    static (Renderer.Buffer Buffer, ulong Offset) Locate(ulong address) =>
        regions.Select(it => (it.Value, Offset: address - it.Key)).FirstOrDefault(it => it.Offset < it.Value.Size);

    static Span<byte> Bytes(ulong address)
    {
        var (buffer, offset) = Locate(address);
        return new((byte*)buffer.Mapped + offset, (int)(buffer.Size - offset));
    }

    [UnmanagedCallersOnly]
    static Read ReadMemory(nint user, ulong address, uint* dwords, nuint count)
    {
        var wanted = new Span<byte>(dwords, 4 * (int)count);
        if (Bytes(address).Length < wanted.Length) return Read.Unmapped;
        Bytes(address)[..wanted.Length].CopyTo(wanted);
        return Read.Ok;
    }

    [UnmanagedCallersOnly]
    static ulong MappedSize(nint user, ulong address) => (ulong)Bytes(address).Length;

    [UnmanagedCallersOnly]
    static bool BindBuffer(nint user, Gcn2vk.Buffer* wanted, Renderer.BufferInfo* found)
    {
        var (buffer, offset) = Locate(wanted->Address);
        var range = Math.Min(wanted->Size, buffer.Size - offset);
        if (range == 0) return Stream(new byte[16], found);
        *found = new() { Buffer = buffer.Handle, Offset = offset, Range = range };
        return true;
    }

    [UnmanagedCallersOnly]
    static bool BindConstants(nint user, uint* dwords, nuint count, Renderer.BufferInfo* found) =>
        Stream(new(dwords, 4 * (int)count), found);

    static bool Stream(ReadOnlySpan<byte> bytes, Renderer.BufferInfo* found)
    {
        // No exception may cross the C interface.
        try
        {
            var buffer = renderer.Upload((ulong)bytes.Length, bytes);
            *found = new() { Buffer = buffer.Handle, Range = buffer.Size };
            return true;
        }
        catch (ExternalException)
        {
            return false;
        }
    }

    static ulong Hex(object? text) => Convert.ToUInt64(text!.ToString(), 16);

    static bool Matches(JsonNode expect, byte[] want)
    {
        double[] Values(ReadOnlySpan<byte> bytes) => (string?)expect["element"] switch
        {
            "f32" => Array.ConvertAll(MemoryMarshal.Cast<byte, float>(bytes).ToArray(), it => (double)it),
            "u32" => Array.ConvertAll(MemoryMarshal.Cast<byte, uint>(bytes).ToArray(), it => (double)it),
            var other => throw new NotSupportedException($"this example does not compare {other}"),
        };
        double Limit(string name) => (double?)expect[name] ?? 0;
        bool Near(double a, double b) => a.Equals(b) || Math.Abs(a - b) <= Limit("abs") + Limit("rel") * Math.Abs(b);
        var pairs = Values(Bytes(Hex(expect["memory"]))[..want.Length]).Zip(Values(want));
        return pairs.Count(pair => !Near(pair.First, pair.Second)) <= Limit("outliers");
    }

    static int Main(string[] arguments)
    {
        if (arguments is not [var folder])
        {
            Console.Error.WriteLine("usage: DispatchCapture CAPTURE");
            return 2;
        }
        var capture = JsonNode.Parse(File.ReadAllText(Path.Join(folder, "case.json")))!;
        var blob = File.ReadAllBytes(Path.Join(folder, "data.bin"));
        byte[] Data(JsonNode entry) => blob.AsSpan((int)entry["data"]![0]!, (int)entry["data"]![1]!).ToArray();
        nint features, service, context, registers;

        // 1. Make the device with the features that gcn2vk asks for.
        var gpu = new Gpu
        {
            GetInstanceProcAddr = renderer.GetInstanceProcAddr,
            Instance = renderer.Instance,
            PhysicalDevice = renderer.PhysicalDevice,
        };
        var request = new DeviceRequest();
        Check(gcn2vk_features_supported(&gpu, &features));
        Check(gcn2vk_features_request(features, &request));
        renderer.Open(request.Features, request.Extensions, request.ExtensionCount);

        // 2. Start the service, and a context for this thread.
        var info = new ServiceInfo { Gpu = &gpu, Device = renderer.Device, Features = features };
        var isa = Enum.Parse<Isa>(capture["isa"]!.ToString().Replace('.', '_'), ignoreCase: true);
        Check(gcn2vk_service_create(&info, &service));
        Check(gcn2vk_context_create(service, isa, &context));

        // 3. Keep the guest's registers and memory, as its packets and its CPU write them.
        var command = capture["command"]!;
        Check(gcn2vk_registers_create(&registers));
        foreach (var (offset, text) in capture["registers"]!.AsObject())
        {
            var value = (uint)Hex(text);
            Check(gcn2vk_registers_write(registers, (uint)Hex(offset), &value, 1));
        }
        foreach (var region in capture["memory"]!.AsArray())
        {
            regions[Hex(region!["address"])] = renderer.Upload((ulong)region["size"]!, Data(region));
        }
        var memory = new Gcn2vk.Memory { Read = &ReadMemory, MappedSize = &MappedSize };
        var binder = new Binder { Buffer = &BindBuffer, Constants = &BindConstants };

        // 4. At the packet: ask, record the answer, and dispatch.
        var prepared = new Prepared();
        var groups = stackalloc uint[3];
        for (var axis = 0; axis < 3; axis++) groups[axis] = (uint)command["groups"]![axis]!;
        var initiator = (uint)Hex(command["initiator"]);
        Check(gcn2vk_registers_set_dispatch(registers, groups[0], groups[1], groups[2], initiator));
        Check(gcn2vk_dispatch(context, registers, &memory, WaitForever, &prepared));
        Check(gcn2vk_record(context, renderer.Commands, &binder));
        Check(gcn2vk_workgroups(registers, groups));
        renderer.DispatchAndWait(groups[0], groups[1], groups[2]);

        // 5. Say when the frame has ended, and when the GPU has finished it.
        ulong frame;
        Check(gcn2vk_service_end_frame(service, &frame));
        Check(gcn2vk_service_finish_frame(service, frame));

        var right = capture["expect"]!.AsArray().All(expect => Matches(expect!, Data(expect!)));
        var counters = new Counters();
        Check(gcn2vk_service_counters(service, &counters));
        Console.WriteLine($"{(right ? "pass" : "fail")}, stages translated: {counters.Translated}");

        gcn2vk_registers_destroy(registers);
        gcn2vk_context_destroy(context);
        gcn2vk_service_destroy(service);
        gcn2vk_features_destroy(features);
        renderer.Dispose();
        return right ? 0 : 1;
    }
}
