//! Finds unbound variables and dead code in Anabranch's IR.
