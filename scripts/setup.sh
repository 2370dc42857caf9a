# shellcheck shell=bash
# Installs what scripts/run and scripts/test need, and points the environment at it. Source it from the project's root.
#
# With micromamba, everything goes into .tools and needs no root. Without it, the distribution's packages are used.

tools=$PWD/.tools

say() { printf 'set-up: %s\n' "$*" >&2; }

has() { command -v "$1" >/dev/null; }

has_gpu() { compgen -G '/dev/dri/renderD*' >/dev/null || [[ -e /dev/nvidiactl || -e /dev/dxg ]]; }

as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

# once NAME COMMAND...: runs the command, unless this very command has already succeeded.
once() {
    local stamp=$tools/$1.done
    shift
    [[ -f $stamp && $(<"$stamp") == "$*" ]] && return
    mkdir -p "$tools"
    "$@" >&2
    printf '%s' "$*" >"$stamp"
}

install_from_conda() {
    local prefix=$1
    shift
    say "installing $* from conda-forge into $prefix"
    rm -rf "$prefix"
    micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@"
}

# install_from_distribution APT DNF PACMAN: each argument lists the packages for that package manager.
# shellcheck disable=SC2086
install_from_distribution() {
    if has apt-get; then
        say "installing $1 with apt-get"
        as_root apt-get update -qq
        as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $1
    elif has dnf; then
        say "installing $2 with dnf"
        as_root dnf install --assumeyes $2
    elif has pacman; then
        say "installing $3 with pacman"
        as_root pacman --sync --needed --noconfirm $3
    else
        say "found none of micromamba, apt-get, dnf and pacman; install the equivalents of: $1"
        return 1
    fi
}

# Exposes the loader, the layer, the validator and their C++ runtime. The prefix's other libraries stay hidden.
expose_conda_vulkan() {
    local prefix=$1 layer=VkLayer_khronos_validation
    mkdir -p "$prefix/exposed"
    ln -sf "$prefix"/lib/{libvulkan.so.1,libstdc++.so.6,libgcc_s.so.1,libSPIRV-Tools-shared.so} "$prefix/exposed/"
    sed "s|\"lib$layer.so\"|\"../lib/lib$layer.so\"|" "$prefix/share/vulkan/explicit_layer.d/$layer.json" \
        >"$prefix/exposed/$layer.json"
    export PATH=$prefix/bin:$PATH
    export LD_LIBRARY_PATH=$prefix/exposed${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
    export VK_LAYER_PATH=$prefix/exposed
}

# Provides lavapipe, the Vulkan loader, the validation layer and SPIRV-Tools. VK_DRIVER_FILES, if set, is respected.
use_software_vulkan() {
    local prefix=/usr
    if has micromamba; then
        prefix=$tools/vulkan
        once vulkan install_from_conda "$prefix" mesa-lavapipe=26 libvulkan-loader vulkan-validation-layers spirv-tools
        expose_conda_vulkan "$prefix"
    else
        once system-vulkan install_from_distribution \
            "mesa-vulkan-drivers libvulkan1 vulkan-validationlayers spirv-tools" \
            "mesa-vulkan-drivers vulkan-loader vulkan-validation-layers spirv-tools" \
            "vulkan-swrast vulkan-icd-loader vulkan-validation-layers spirv-tools"
    fi
    if [[ -z ${VK_DRIVER_FILES:-} ]]; then
        VK_DRIVER_FILES=$(compgen -G "$prefix/share/vulkan/icd.d/lvp_icd*.json" | paste -sd:)
        export VK_DRIVER_FILES
    fi
    say "using the Vulkan driver $VK_DRIVER_FILES"
}

# Provides the tests' oracles: LLVM 22's assembler and glslang.
use_compilers() {
    has llvm-mc-22 && has llvm-objcopy-22 && has glslangValidator && return
    if has micromamba; then
        once compilers install_from_conda "$tools/compilers" llvm-tools=22 glslang
        export PATH=$PATH:$tools/compilers/bin
    else
        once system-compilers install_from_distribution "llvm-22 glslang-tools" "llvm22 glslang" "llvm glslang"
    fi
}

# Provides what the C, C++ and C# examples are built with, and cargo-deny. The C and C++ compilers are the system's.
use_example_tools() {
    if has micromamba; then
        local prefix=$tools/examples
        once examples install_from_conda "$prefix" \
            cmake make pkg-config libvulkan-headers libvulkan-loader nlohmann_json dotnet-sdk=10 cargo-deny
        export PATH=$PATH:$prefix/bin:$prefix/lib/dotnet DOTNET_ROOT=$prefix/lib/dotnet
        export CMAKE_PREFIX_PATH=$prefix CPATH=$prefix/include
    else
        once system-examples install_from_distribution \
            "cmake make g++ pkg-config libvulkan-dev nlohmann-json3-dev" \
            "cmake make gcc-c++ libasan pkgconf vulkan-loader-devel json-devel dotnet-sdk-10.0" \
            "cmake make gcc pkgconf vulkan-headers nlohmann-json dotnet-sdk"
        has dotnet || say "the C# example's test needs the .NET SDK, version 10"
        has cargo-deny || cargo install --locked cargo-deny
    fi
}

# install_python_packages REQUIREMENT...
install_python_packages() {
    say "installing $* into $tools/python"
    python3 -c 'import ensurepip' 2>/dev/null || install_from_distribution python3-venv python3 python
    python3 -m venv "$tools/python"
    "$tools/python/bin/pip" install --quiet --disable-pip-version-check "$@"
}

# Provides ruff, mypy and the recorder's numpy.
use_python_tools() {
    local requirements
    mapfile -t requirements <scripts/requirements.txt
    once python install_python_packages "${requirements[@]}"
    export PATH=$tools/python/bin:$PATH
}
