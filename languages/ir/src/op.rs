//! The built-in operations.

macro_rules! operations {
    ($($(#[$doc:meta])* $op:ident $name:literal,)*) => {
        /// Operands of arithmetic are all integers, all rationals or all floats. A collection comes first,
        /// except in `Cons` and `Member`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Op {
            $($(#[$doc])* $op,)*
            /// (tuple): a component.
            Component(u32),
            /// (data): whether it was made by this constructor.
            Is(u32),
            /// (data): a field of a constructor, both by position. Undefined on other constructors.
            Field(u32, u32),
            /// (anything): whether it is a call of the function at this position that was left as it is. That is an
            /// undefined term, or a lambda that hands the function what it captured and then its own arguments.
            IsCall(u32),
            /// (such a call): the function and one of the arguments that it was given, both by position.
            Argument(u32, u32),
        }

        impl Op {
            /// The operations without an index, with their names in the text form.
            pub const NAMED: &[(Op, &str)] = &[$((Op::$op, $name),)*];
        }
    };
}

operations! {
    Not "not",
    /// Two or more operands, evaluated until one is false.
    And "and",
    /// Two or more operands, evaluated until one is true.
    Or "or",
    Eq "eq",
    Ne "ne",
    /// By the order of the type, also on sets and bags: inclusion is `Subset`.
    Lt "lt",
    Le "le",
    Gt "gt",
    Ge "ge",
    Min "min",
    Max "max",

    Neg "neg",
    Abs "abs",
    Add "add",
    Sub "sub",
    Mul "mul",
    /// Of rationals or floats.
    Divide "divide",
    /// The quotient of integers, rounded down.
    Div "div",
    /// The remainder of `Div`, with the sign of the divisor.
    Mod "mod",
    /// The quotient of integers, rounded towards zero.
    Quot "quot",
    /// The remainder of `Quot`, with the sign of the dividend.
    Rem "rem",
    /// (number, integer), or two floats. A negative power of an integer is undefined.
    Pow "pow",
    /// Of an integer, rounded down; or of a float.
    Sqrt "sqrt",
    /// This and the next four are of floats. The logarithm is the natural one, and angles are in radians.
    Exp "float_exp",
    Log "float_log",
    Sin "float_sin",
    Cos "float_cos",
    Atan "float_atan",
    /// The greatest integer that is not above a rational or a float.
    Floor "floor",
    BitAnd "bit_and",
    BitOr "bit_or",
    BitXor "bit_xor",
    /// (integer): itself, undefined outside the bounds of the result type.
    Check "check",
    /// (integer): itself modulo the size of the result type, within its bounds.
    Wrap "wrap",
    /// To the result type: an integer to a rational, float, character or decimal string; a rational to a float,
    /// or to an integer if it is one; a Boolean, a character or data (the position of its constructor) to an integer;
    /// a character to a string; among lists, sets, bags and arrays, keeping the elements.
    Convert "convert",

    /// (element, list)
    Cons "cons",
    /// (list, element)
    Snoc "snoc",
    /// Of two lists or two strings.
    Concat "concat",
    Head "head",
    Tail "tail",
    Last "last",
    /// All elements of a list but the last.
    Front "front",
    Reverse "reverse",
    /// (list or string, start from 0, length), cut off at the end.
    Slice "slice",
    /// The number of elements of a list, string or set, or of a bag with their multiplicities.
    Size "size",
    /// (list, array or string, position from 0)
    Index "index",
    /// (list or array, position, element) or (function, argument, result): a copy with that change.
    Update "update",
    /// (element): an array of the result type with it in every cell.
    Fill "fill",
    /// (element, list or set or bag)
    Member "member",
    /// (bag, element)
    Count "count",
    /// (bag, integer): each element that many times as often. Undefined for a negative factor.
    Scale "scale",
    /// Of sets; of bags, their sum.
    Union "union",
    Intersection "intersection",
    /// Of sets, or of bags, where no count goes below zero.
    Difference "difference",
    /// Of a set.
    Complement "complement",
    /// Of sets or bags; equal ones included.
    Subset "subset",
}
