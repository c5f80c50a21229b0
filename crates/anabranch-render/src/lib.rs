//! Draws Anabranch's graphs as SVG, DOT, Mermaid, JSON and HTML.
