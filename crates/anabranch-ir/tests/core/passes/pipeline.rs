use anabranch_ir::passes::{Pass, Pipeline};
use anabranch_ir::{Form, parse};

use super::{code, function, transformed};

#[test]
fn names_read_back() {
    let all: Pipeline = Pass::ALL.iter().copied().collect();
    let text = "cleanup,single-latch,ssa,constants,hoist-constants,out-of-ssa,release,release-late";
    assert_eq!(all.to_string(), text);
    assert_eq!(text.parse(), Ok(all));
    assert_eq!(" ssa , cleanup,".parse::<Pipeline>().unwrap().passes(), [Pass::Ssa, Pass::Cleanup]);
    assert_eq!("".parse(), Ok(Pipeline::default()));
}

#[test]
fn an_unknown_pass_lists_the_known_ones() {
    let message = "cleanup,sas".parse::<Pipeline>().unwrap_err().to_string();
    assert!(message.starts_with("unknown pass `sas`: the passes are cleanup, single-latch, ssa, "));
}

#[test]
fn a_form_that_a_pass_cannot_take_is_named_and_left_alone() {
    let mut ssa =
        transformed(function("", "parameter x | block0: | v0 = load x | return v0"), "ssa");
    let before = code(&ssa);
    assert_eq!(
        Pass::Ssa.run(&mut ssa).unwrap_err().to_string(),
        "the pass `ssa` cannot take `f`: it is in SSA form already; run `out-of-ssa` first"
    );
    assert_eq!(code(&ssa), before);

    let mut broken_promise = function("", "local x | block0: | v0 = load_bound x | return v0");
    let message = Pass::Ssa.run(&mut broken_promise).unwrap_err().to_string();
    assert!(message.ends_with("`load_bound x` can find the variable unbound"), "{message}");
}

#[test]
fn a_pipeline_reaches_nested_functions_and_spares_their_other_owners() {
    let depth = 20_000;
    let nested = "lambda g {\nblock0:\nv0 = make_function child0\nreturn v0\n".repeat(depth);
    let text = format!("{nested}lambda h {{\nblock0:\nunreachable\n{}", "}\n".repeat(depth + 1));
    let original = parse(&text).unwrap();
    let mut copy = original.clone();
    "ssa".parse::<Pipeline>().unwrap().run(&mut copy).unwrap();
    assert_eq!(copy.walk().filter(|it| it.info.form == Form::Ssa).count(), depth + 1);
    assert!(original.walk().all(|it| it.info.form == Form::Slots));
}
