//! The C interface, as C, C++ and C# programs use it.

mod header;
