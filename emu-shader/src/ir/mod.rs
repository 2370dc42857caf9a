mod evaluate;
mod op;
pub use evaluate::evaluate;
pub use op::*;
