//! Every algorithm against its definition, written naively, on random graphs.

mod data_flow;
mod dominance;
mod loops;
mod naive;
mod post_dominance;
mod regions;
mod structure;
