//! Checks on what C passes. The macros name the argument in the message.

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;

use crate::result::{Failure, boundary};

/// The value of an `Option`, where none stands for null.
macro_rules! given {
    ($($argument:ident).+) => {
        crate::arguments::not_null($($argument).+, stringify!($($argument).+))
    };
}

/// A structure that begins with its size.
macro_rules! sized {
    ($($argument:ident).+) => {
        crate::arguments::check_size($($argument).+, stringify!($($argument).+)).map(|()| &*$($argument).+)
    };
}

/// Room for a structure that begins with its size.
macro_rules! sized_output {
    ($argument:ident) => {
        crate::arguments::check_size($argument, stringify!($argument))
            .and_then(|()| crate::arguments::output!($argument))
    };
}

/// Room for a number or a handle.
macro_rules! output {
    ($argument:ident) => {
        crate::arguments::room($argument, stringify!($argument))
    };
}

pub(crate) use {given, output, sized, sized_output};

#[inline]
pub(crate) fn not_null<T>(argument: Option<T>, name: &str) -> Result<T, Failure> {
    argument.ok_or_else(|| Failure::invalid(format_args!("{name} is null")))
}

/// # Safety
/// `pointer` is null, or a `T` may be written there for `'a`.
#[inline]
pub(crate) unsafe fn room<'a, T>(pointer: *mut T, name: &str) -> Result<&'a mut MaybeUninit<T>, Failure> {
    // SAFETY: the caller's promise.
    not_null(unsafe { pointer.cast::<MaybeUninit<T>>().as_mut() }, name)
}

/// Reads nothing but the size, since a structure of another size may end before a `T` would.
///
/// # Safety
/// `pointer` is null or points to a `u32`.
#[inline]
pub(crate) unsafe fn check_size<T>(pointer: *const T, name: &str) -> Result<(), Failure> {
    // SAFETY: the caller's promise.
    match *not_null(unsafe { pointer.cast::<u32>().as_ref() }, name)? {
        size if size == size_tag::<T>() => Ok(()),
        size => Err(Failure::invalid(format_args!("{name}->struct_size is {size}, not {}", size_of::<T>()))),
    }
}

/// The `struct_size` of a `T`.
pub(crate) const fn size_tag<T>() -> u32 {
    size_of::<T>() as u32
}

/// The text at `pointer`, or none for null.
///
/// # Safety
/// `pointer` is null or points to a string that ends with a zero and lasts for `'a`.
pub(crate) unsafe fn text<'a>(pointer: *const c_char, name: &str) -> Result<Option<&'a str>, Failure> {
    // SAFETY: the caller's promise.
    let text = (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) }.to_str());
    text.transpose().map_err(|_| Failure::invalid(format_args!("{name} is not UTF-8")))
}

/// The elements at `pointer`, which may be null if there are none.
///
/// # Safety
/// `pointer` is null or points to `count` elements that last for `'a`.
pub(crate) unsafe fn list<'a, T>(pointer: *const T, count: u32, name: &str) -> Result<&'a [T], Failure> {
    // SAFETY: the caller's promise.
    let elements = (!pointer.is_null()).then(|| unsafe { std::slice::from_raw_parts(pointer, count as usize) });
    not_null(elements.or((count == 0).then_some(&[])), name)
}

/// The element of a list that an index or a constant names.
pub(crate) fn nth<T>(list: impl IntoIterator<Item = T>, index: u32, what: &str) -> Result<T, Failure> {
    list.into_iter().nth(index as usize).ok_or_else(|| Failure::invalid(format_args!("there is no {what} {index}")))
}

/// A handle that C owns until it gives it to [`destroy`].
pub(crate) fn new_handle<T>(value: T) -> *mut T {
    Box::into_raw(Box::new(value))
}

/// Drops a handle. A panic in its destructor stops here.
pub(crate) fn destroy<T>(handle: Option<Box<T>>) {
    let _ = boundary(|| {
        drop(handle);
        Ok(())
    });
}
