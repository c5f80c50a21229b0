//! Orders, dominance, loops and a data-flow solver for any directed graph.
