//! Dense ids. Each is an index into a table of one function, and means nothing in another.

use cranelift_entity::{EntityList, entity_impl};

macro_rules! ids {
    ($($(#[$meta:meta])* $name:ident = $prefix:literal;)+) => {$(
        $(#[$meta])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);
        entity_impl!($name, $prefix);

        impl $name {
            /// The id as an index into a side table.
            #[inline]
            pub const fn index(self) -> usize {
                self.0 as usize
            }

            /// The id that has this index.
            #[inline]
            pub const fn from_index(index: usize) -> Self {
                Self(index as u32)
            }
        }
    )+};
}

ids! {
    /// A basic block.
    Block = "block";
    /// An instruction.
    Inst = "inst";
    /// An SSA value: the result of an instruction or a parameter of a block.
    Value = "v";
    /// A variable: a slot or a cell.
    Variable = "variable";
    /// An interned name.
    Name = "name";
    /// An entry of the constant table.
    ConstantId = "constant";
    /// A function nested directly in this one.
    Child = "child";
    /// A statement of the function's outline.
    StatementId = "statement";
}

impl Block {
    /// Where every function starts. It has no parameters and no edge leads to it.
    pub const ENTRY: Self = Self(0);
}

/// A list of names, read with [`Function::names`](crate::Function::names). The default is empty.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct NameList(pub(crate) EntityList<Name>);
