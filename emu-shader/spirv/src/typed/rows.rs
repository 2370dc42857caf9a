//! Turns the rows of `generated` into methods.

/// A row is `name(parameters) -> rule(argument) = Opcode[operands];`, where `rule` gives the result type.
macro_rules! value_rows {
    ($emit:ident $set:ident $prefix:literal
        $($name:ident($($parameter:ident: $kind:ty),*) -> $rule:ident($($argument:ident)?)
            = $opcode:ident[$($operand:expr),*];)*
    ) => {
        impl Builder {$(
            #[doc = concat!("Writes ", $prefix, stringify!($opcode), "`.")]
            #[inline]
            pub fn $name(&mut self, $($parameter: $kind),*) -> Id {
                let ty = self.$rule($($argument)?);
                let operands = [$($operand.word(self)),*];
                self.$emit($set::$opcode, ty, &operands)
            }
        )*}
    };
}

/// A row is `name(parameters) = Opcode[operands];`.
macro_rules! statement_rows {
    ($($name:ident($($parameter:ident: $kind:ty),*) = $opcode:ident[$($operand:expr),*];)*) => {
        impl Builder {$(
            #[doc = concat!("Writes `Op", stringify!($opcode), "`.")]
            #[inline]
            pub fn $name(&mut self, $($parameter: $kind),*) {
                let operands = [$($operand.word(self)),*];
                self.op_void(Op::$opcode, &operands);
            }
        )*}
    };
}

pub(super) use {statement_rows, value_rows};
