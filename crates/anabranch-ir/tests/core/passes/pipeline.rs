use anabranch_ir::passes::{Pass, PassError, Pipeline, Purity, Transform};
use anabranch_ir::{Binding, Block, Editor, Form, Function, Op, parse, verify};

use super::{code, function, transformed};

#[test]
fn names_read_back() {
    let all: Pipeline = Pass::ALL.iter().copied().collect();
    let text = "cleanup,single-latch,ssa,constants,cse,licm,dce,hoist-constants,out-of-ssa,release,release-late,\
                forward-tuples,range-loops,drop-lifetimes";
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

struct Custom(fn(&mut Function) -> Result<(), PassError>);

impl Transform for Custom {
    fn name(&self) -> &str {
        "custom"
    }

    fn transform(&self, function: &mut Function) -> Result<(), PassError> {
        self.0(function)
    }
}

#[test]
fn a_failed_verification_names_the_users_pass() {
    let careless = Custom(|function| {
        function.set_insts(Block::ENTRY, &[]);
        Ok(())
    });
    let pipeline = Pipeline::default().then(Pass::Cleanup).then(careless);
    assert_eq!(
        (pipeline.to_string().as_str(), pipeline.passes()),
        ("cleanup,custom", &[Pass::Cleanup][..])
    );
    let error = pipeline.run(&mut function("", "block0: | unreachable")).unwrap_err();
    assert!(
        error.to_string().starts_with("the pass `custom` has failed: invalid IR in `f`"),
        "{error}"
    );
}

#[test]
fn what_a_pass_captures_in_a_nested_function_reaches_it_from_outside() {
    let captures = Custom(|function| {
        if function.children().is_empty() {
            let mut editor = Editor::new(function.clone());
            editor.value_of(&Binding::Object("hook".into()));
            *function = editor.finish()?;
        }
        Ok(())
    });
    let mut outer = function(
        "",
        "block0: | v0 = make_function child0 | return v0 | lambda g { | block0: | unreachable | }",
    );
    Pipeline::default().then(captures).run(&mut outer).unwrap();
    outer.walk().try_for_each(verify).unwrap();
    assert!(code(&outer).contains("v0 = cell hook\n  v1 = make_function child0 v0"), "{outer}");
}

#[test]
fn a_statement_of_purity_reaches_its_pass() {
    let twice =
        "parameter x | block0: | v0 = load x | v1 = unary neg v0 | v2 = unary neg v0 | return v2";
    let negations = |pipeline: Pipeline| {
        let mut function = function("", twice);
        pipeline.run(&mut function).unwrap();
        function.all_insts().filter(|&it| matches!(function.op(it), Op::Unary(_))).count()
    };
    assert_eq!(negations("cse,dce".parse().unwrap()), 2);
    for pass in [Pass::Cse, Pass::Dce] {
        assert_eq!(negations(Pipeline::default().then(pass.assuming(|_, _| Purity::Pure))), 1);
    }
}
