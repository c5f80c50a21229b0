//! What the IR of the sample must look like in every version. `tests/test_bytecode.py` runs it.

use std::collections::BTreeSet;

use anabranch_ir::{
    AwaitSite, EdgeKind, Execution, Function, FunctionKind, Op, ParameterKind, Role, Span, Storage,
    Visibility,
};

use crate::{MINORS, insts, sample};

fn for_each_version(name: &str, check: impl Fn(u8, &Function)) {
    for minor in MINORS {
        println!("3.{minor}");
        check(minor, sample(minor).find(name).unwrap());
    }
}

fn count(function: &Function, wanted: impl Fn(Op) -> bool) -> usize {
    insts(function).filter(|&inst| wanted(function.op(inst))).count()
}

fn ops_with_role(function: &Function, role: Role) -> Vec<Op> {
    let marked = insts(function).filter(|&inst| function.origin(inst).role == role);
    marked.map(|inst| function.op(inst)).collect()
}

#[test]
fn a_loop_that_returns() {
    let mut function = sample(12).find("first_even").unwrap().clone();
    function.compact();
    insta::assert_snapshot!(function);
}

#[test]
fn declarations_are_kept() {
    for_each_version("case_calls.inner", |minor, function| {
        use ParameterKind::*;
        let declared = |variable| {
            (function.variable_name(variable), function.variable(variable).parameter.unwrap())
        };
        assert_eq!(
            Vec::from_iter(function.parameters().into_iter().map(declared)),
            [
                ("p", PositionalOnly),
                ("q", Positional),
                ("rest", VarPositional),
                ("r", KeywordOnly),
                ("more", VarKeyword)
            ]
        );
        let info = &function.info;
        assert_eq!(info.qualname, "case_calls.<locals>.inner");
        assert_eq!(info.docstring, Some("A docstring.".into()));
        assert_eq!((&*info.filename, info.python_version.minor()), ("sample.py", minor));
    });
    for_each_version("case_scopes", |_, function| {
        assert_eq!(function.variable(function.parameters()[0]).storage, Storage::Cell);
        let class = function.find("case_scopes.Derived").unwrap();
        assert_eq!(class.info.kind, FunctionKind::Class);
        let method = class.find("case_scopes.Derived.name").unwrap();
        assert!(method.variable(method.parameters()[0]).pinned, "`super()` reads it");
    });
    for_each_version("case_coroutines.numbers", |_, function| {
        assert_eq!(function.info.execution, Execution::AsyncGenerator);
    });
    // Its first constant is a string, and from 3.14 nothing but a flag says that it is no
    // docstring.
    for_each_version("Pause.__await__", |_, function| assert_eq!(function.info.docstring, None));
}

#[test]
fn instructions_keep_their_place() {
    let source = include_str!("../fixtures/sample.py");
    let line = source.lines().position(|line| line == "    return found").unwrap() as u32 + 1;
    for_each_version("sometimes", |minor, function| {
        let is_found = |op| matches!(op, Op::Load(v) if function.variable_name(v) == "found");
        let load = insts(function).find(|&inst| is_found(function.op(inst))).unwrap();
        let exact = Span { line, column: 11, end_line: line, end_column: 16 };
        assert_eq!(function.span(load), if minor >= 11 { exact } else { Span::of_line(line) });
        assert!(function.origin(load).offset.is_some_and(|offset| offset > 0));
    });
}

#[test]
fn only_slots_that_differ_become_parameters() {
    let parameters = |function: &Function| -> usize {
        function.blocks().map(|block| function.block_parameters(block).len()).sum()
    };
    for name in ["case_loops", "case_exceptions", "case_with", "case_coroutines.main"] {
        for_each_version(name, |_, function| assert_eq!(parameters(function), 0));
    }
    for_each_version("case_calls", |_, function| assert_eq!(parameters(function), 2));
}

#[test]
fn no_handler_has_parameters() {
    for module in MINORS.map(sample) {
        for function in module.walk() {
            let edges = function.blocks().flat_map(|block| function.edges(block));
            for edge in edges.filter(|edge| edge.kind == EdgeKind::Unwind) {
                assert_eq!(function.arguments(edge), [], "{function}");
            }
        }
    }
}

#[test]
fn send_loops_are_one_operation() {
    for_each_version("case_generators.outer", |_, function| {
        assert_eq!(count(function, |op| op == Op::YieldFrom), 3);
        assert_eq!(count(function, |op| op == Op::Yield), 2);
        assert_eq!(function.block_count(), 1);
    });
    for_each_version("case_coroutines.main", |_, function| {
        assert_eq!(count(function, |op| op == Op::Await(AwaitSite::Enter)), 2);
        assert!(count(function, |op| op == Op::Await(AwaitSite::Exit)) >= 3);
        assert!(count(function, |op| op == Op::AsyncNext) >= 1);
        assert_eq!(count(function, |op| op == Op::Yield), 0);
    });
}

#[test]
fn each_exit_with_an_exception_has_a_suppression_branch() {
    for name in ["case_with", "case_coroutines.main"] {
        for_each_version(name, |_, function| {
            let exits = count(function, |op| op == Op::CallExit);
            assert!(exits >= 2);
            assert_eq!(ops_with_role(function, Role::Suppression), vec![Op::Branch; exits]);
        });
    }
}

#[test]
fn the_name_of_an_exception_is_cleared_implicitly() {
    for_each_version("case_exceptions", |_, function| {
        let names = |role| -> BTreeSet<_> {
            let ops = ops_with_role(function, role).into_iter();
            ops.filter_map(|op| Some((op.word(), function.variable_name(op.variable()?)))).collect()
        };
        assert_eq!(names(Role::ExceptTarget), [("store", "caught")].into());
        assert_eq!(names(Role::Implicit), [("clear", "caught")].into());
        assert_eq!(names(Role::LoopTarget), [("store", "error")].into());
        assert_eq!(count(function, |op| matches!(op, Op::Delete(_))), 0);
    });
}

#[test]
fn an_inlined_comprehension_has_variables_of_its_own() {
    for_each_version("case_comprehensions", |minor, function| {
        let named_x = function.variables().filter(|&v| function.variable_name(v) == "x");
        let visibilities = Vec::from_iter(named_x.map(|v| function.variable(v).visibility));
        let inlined = if minor >= 12 { 2 } else { 0 };
        assert_eq!(visibilities[0], Visibility::User);
        assert_eq!(visibilities[1..], vec![Visibility::Comprehension; inlined]);
    });
}

#[test]
fn only_protected_loops_poll() {
    for_each_version("drive", |_, function| assert_eq!(count(function, |op| op == Op::Poll), 1));
    for_each_version("case_loops", |_, function| {
        assert_eq!(count(function, |op| op == Op::Poll), 0)
    });
}
