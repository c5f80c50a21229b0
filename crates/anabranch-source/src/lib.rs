//! Lowers Python source to Anabranch's IR.
