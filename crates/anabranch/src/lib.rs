//! Control flow and data flow of Python: a library and a checker.
