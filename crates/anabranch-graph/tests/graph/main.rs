//! Every algorithm against its definition, written naively, on random graphs.

mod dominance;
mod naive;
