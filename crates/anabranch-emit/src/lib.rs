//! Emits Python from Anabranch's IR.
