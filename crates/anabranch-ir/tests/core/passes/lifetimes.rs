use anabranch_ir::lifetimes::{Holder, Lifetimes, Suspensions};
use anabranch_ir::{Block, Function};

use super::{function, transformed};

fn names(function: &Function, holders: impl Iterator<Item = Holder>) -> String {
    let name = |holder| match holder {
        Holder::Variable(variable) => function.variable_name(variable).to_owned(),
        Holder::Value(value) => value.to_string(),
    };
    holders.map(name).collect::<Vec<_>>().join(" ")
}

#[test]
fn what_is_held_and_where_it_dies() {
    let f = function(
        "",
        "parameter x | parameter unused | parameter shared cell | local y
         block0: | v0 = load x | v1 = iter v0 | jump -> block1
         block1: | v2 = next v1 -> item block2, done block3
         block2: | store y v2 | v3 = load x | v4 = truth v3 | branch v4 -> true block1, false block4
         block3: | v5 = load y | return v5
         block4: | return v3",
    );
    let lifetimes = Lifetimes::new(&f);
    let each = |facts: &dyn Fn(Block) -> String| f.blocks().map(facts).collect::<Vec<_>>();
    assert_eq!(
        each(&|block| names(&f, lifetimes.held_on_entry(block))),
        ["x unused", "x y v1", "x v1 v2", "y", "v3"]
    );
    assert_eq!(
        each(&|block| names(&f, lifetimes.deaths(block).iter().map(|death| death.holder))),
        ["unused v0", "", "v2", "y", ""]
    );
    assert_eq!(
        each(&|block| names(&f, lifetimes.deaths_on_edge(block, 0))),
        ["", "y", "v3", "", ""]
    );
    assert_eq!(
        each(&|block| names(&f, lifetimes.deaths_on_edge(block, 1))),
        ["", "x v1", "x y v1", "", ""]
    );
}

const GENERATOR: &str = "parameter a | parameter b | parameter c | local later | cell shared
    block0: | v0 = load a | v1 = const 1 | v2 = yield v0 | jump -> block1
    block1 handler block3: | v3 = yield v1 -> block2, unwind block3
    block2: | v4 = tuple v2, v3 | store later v4 | v5 = load later | return v5
    block3: | v6 = catch | v7 = load b | v8 = load later | return v7";

fn points(function: &Function) -> Vec<(usize, String, String)> {
    let suspensions = Suspensions::new(function);
    let describe = |it: anabranch_ir::lifetimes::Suspension<'_>| {
        (it.number(), names(function, it.saved()), names(function, it.released()))
    };
    suspensions.points().map(describe).collect()
}

#[test]
fn a_generator_saves_what_a_handler_needs_but_no_constant_and_nothing_unbound() {
    let f = function("generator", GENERATOR);
    let expected = [(1, "b shared".into(), "v0".into()), (2, "b shared v2".into(), String::new())];
    assert_eq!(points(&f), expected);
    assert_eq!(names(&f, Suspensions::new(&f).state()), "b shared v0 v2");
    assert_eq!(points(&transformed(f, "release")), expected);
}

#[test]
fn a_late_release_holds_more_across_a_suspension() {
    let late = transformed(function("generator", GENERATOR), "release-late");
    assert_eq!(points(&late)[0], (1, "b shared".into(), "a c v0".into()));
}

#[test]
fn a_plain_function_has_no_state() {
    let plain = function("", "parameter x cell | block0: | v0 = load x | return v0");
    let suspensions = Suspensions::new(&plain);
    assert_eq!((suspensions.points().len(), suspensions.state().count()), (0, 0));
    assert!(suspensions.point(0).is_none() && suspensions.point(1).is_none());
}
