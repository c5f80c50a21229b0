//! Lifts CPython bytecode to Anabranch's IR.
