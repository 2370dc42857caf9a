//! SPIRV-Tools' validator in this process, since starting `spirv-val` takes longer than most inputs do.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::LazyLock;

use libloading::{Library, Symbol};

type Handle = *mut c_void;

/// `spv_const_binary_t`.
#[repr(C)]
struct Binary {
    words: *const u32,
    count: usize,
}

/// `spv_diagnostic_t`, as far as it is read.
#[repr(C)]
struct Diagnostic {
    position: [usize; 3],
    text: *const c_char,
}

/// `SPV_ENV_VULKAN_1_3`.
const VULKAN_1_3: c_int = 25;

static TOOLS: LazyLock<Library> = LazyLock::new(|| {
    // SAFETY: loading the library runs only its C++ initialisers.
    unsafe { Library::new(libloading::library_filename("SPIRV-Tools-shared")) }.expect("SPIRV-Tools is installed")
});

/// # Safety
/// `T` is the type of that function in `libspirv.h`.
unsafe fn function<T>(name: &CStr) -> Symbol<'static, T> {
    // SAFETY: the caller vouches for the type.
    unsafe { TOOLS.get(name.to_bytes_with_nul()) }.unwrap()
}

/// Does what `spirv-val --target-env vulkan1.3 --scalar-block-layout` does.
pub fn validate(words: &[u32]) -> Result<(), String> {
    type Validate = extern "C" fn(Handle, Handle, &Binary, &mut *mut Diagnostic) -> c_int;
    // SAFETY: the types are those of `libspirv.h`, and each object is destroyed once, after its last use.
    unsafe {
        let context = function::<extern "C" fn(c_int) -> Handle>(c"spvContextCreate")(VULKAN_1_3);
        let options = function::<extern "C" fn() -> Handle>(c"spvValidatorOptionsCreate")();
        function::<extern "C" fn(Handle, bool)>(c"spvValidatorOptionsSetScalarBlockLayout")(options, true);
        let (binary, mut diagnostic) = (Binary { words: words.as_ptr(), count: words.len() }, std::ptr::null_mut());
        let status = function::<Validate>(c"spvValidateWithOptions")(context, options, &binary, &mut diagnostic);
        let text = diagnostic.as_ref().map(|diagnostic| CStr::from_ptr(diagnostic.text).to_string_lossy().into_owned());
        let objects = [
            (c"spvDiagnosticDestroy", diagnostic.cast()),
            (c"spvValidatorOptionsDestroy", options),
            (c"spvContextDestroy", context),
        ];
        objects.into_iter().for_each(|(destroy, object)| function::<extern "C" fn(Handle)>(destroy)(object));
        if status == 0 { Ok(()) } else { Err(text.unwrap_or_default()) }
    }
}
