use std::collections::BTreeSet;

use anabranch_ir::analysis::{Chains, Def, DefKind, Fact, FactsAt, NamedAnalysis, Place, Point};
use anabranch_ir::{Function, Inst, Op, Value, Variable};
use proptest::prelude::*;

use super::naive::{self, Last};
use super::random::{self, CELL, FREE};

fn places(function: &Function) -> impl Iterator<Item = Place> {
    let values = (0..function.value_count()).map(Value::from_index);
    function.variables().map(Place::from).chain(values.map(Place::from))
}

fn instructions(function: &Function) -> impl Iterator<Item = Inst> {
    function.blocks().flat_map(|block| function.insts(block)).copied()
}

fn on_entry(function: &Function, variable: Variable) -> Last {
    match function.variable(variable).parameter {
        _ if variable == FREE => (DefKind::Outside, None),
        Some(_) => (DefKind::Parameter, None),
        None => (DefKind::Unbound, None),
    }
}

fn as_last(def: Def) -> Last {
    let inst = def.site.map(|site| if let Point::Inst(inst) = site { inst } else { panic!() });
    (def.kind, inst)
}

fn definitions(facts: &FactsAt<'_>, variable: Variable) -> BTreeSet<Last> {
    let of_variable = facts.iter().filter(|fact| fact.place() == variable.into());
    of_variable
        .map(|fact| if let Fact::Definition(it) = fact { as_last(it) } else { panic!() })
        .collect()
}

/// Checks an analysis against a machine with one flag for each variable.
fn check_flag(
    function: &Function,
    analysis: NamedAnalysis,
    initial: impl Fn(Variable) -> Vec<bool>,
    advance: impl Fn(Variable, Inst, bool, bool) -> Vec<bool>,
    holds: impl Fn(&BTreeSet<bool>) -> bool,
) {
    let facts = analysis.run(function);
    for variable in function.variables() {
        let step = |inst, failed, flag: Option<bool>| {
            flag.map_or(Vec::new(), |flag| advance(variable, inst, failed, flag))
        };
        let runs: Vec<_> = initial(variable)
            .into_iter()
            .map(|flag| naive::simulate(function, flag, step))
            .collect();
        for inst in naive::reachable(function) {
            let before: BTreeSet<_> = runs.iter().flat_map(|run| &run[&inst]).copied().collect();
            let after =
                before.iter().flat_map(|&flag| advance(variable, inst, false, flag)).collect();
            let found = [facts.before(inst), facts.after(inst)].map(|at| at.contains(variable));
            assert_eq!(found, [holds(&before), holds(&after)], "{analysis} {variable} {inst}");
        }
    }
}

proptest! {
    #![proptest_config(random::config())]

    #[test]
    fn live_means_read_on_some_path(function in random::function()) {
        let facts = NamedAnalysis::Live.run(&function);
        for inst in naive::reachable(&function) {
            let expect = |is_live: fn(&Function, Inst, Place) -> bool| -> Vec<_> {
                places(&function).filter(|&it| is_live(&function, inst, it)).map(Fact::Place).collect()
            };
            assert_eq!(Vec::from_iter(facts.before(inst).iter()), expect(naive::is_live_before));
            assert_eq!(Vec::from_iter(facts.after(inst).iter()), expect(naive::is_live_after));
        }
    }

    #[test]
    fn reaching_means_last_on_some_path(function in random::function()) {
        let (facts, chains) = (NamedAnalysis::Reaching.run(&function), Chains::new(&function));
        for variable in function.variables() {
            let advance = |inst, failed, last| naive::advance(&function, variable, inst, failed, last);
            for (inst, before) in naive::simulate(&function, on_entry(&function, variable), advance) {
                let lasts = before.iter().copied().map(Some).chain([None]);
                let after = lasts.flat_map(|last| advance(inst, false, last)).collect();
                assert_eq!(definitions(&facts.before(inst), variable), before);
                assert_eq!(facts.before(inst).contains(variable), !before.is_empty());
                assert_eq!(definitions(&facts.after(inst), variable), after);
                if [Op::Load(variable), Op::Delete(variable)].contains(&function.op(inst)) {
                    assert_eq!(chains.reaching(inst).map(as_last).collect::<BTreeSet<_>>(), before);
                }
            }
        }
    }

    #[test]
    fn def_use_is_the_inverse_of_use_def(function in random::function()) {
        let chains = Chains::new(&function);
        for &def in chains.definitions() {
            let readers = instructions(&function).filter(|&inst| chains.reaching(inst).any(|it| it == def));
            assert_eq!(chains.uses(def).collect::<BTreeSet<_>>(), readers.collect());
        }
    }

    #[test]
    fn definedness_follows_a_bound_flag(function in random::function()) {
        let initial = |variable| match on_entry(&function, variable).0 {
            DefKind::Outside => vec![true, false],
            kind => vec![kind == DefKind::Parameter],
        };
        let advance = |variable, inst, failed: bool, bound| match function.op(inst) {
            op if op.properties().runs_code() && variable == FREE => vec![true, false],
            op if op.properties().runs_code() && variable == CELL => vec![true, bound],
            op if failed || op.variable() != Some(variable) => vec![bound],
            op => vec![matches!(op, Op::Store(_) | Op::Load(_))],
        };
        let check = |analysis, holds: fn(&BTreeSet<bool>) -> bool| {
            check_flag(&function, analysis, initial, advance, holds);
        };
        check(NamedAnalysis::MaybeDefined, |bound| bound.contains(&true));
        check(NamedAnalysis::MustDefined, |bound| !bound.contains(&false));
        check(NamedAnalysis::MaybeUndefined, |bound| bound.contains(&false));
    }

    #[test]
    fn borrowed_means_untouched_on_every_path(function in random::function()) {
        let initial = |variable| vec![function.variable(variable).parameter.is_some()];
        let advance = |variable, inst, failed: bool, untouched: bool| match function.op(inst) {
            op if op.properties().runs_code() && variable == CELL => vec![false],
            op if failed || op.variable() != Some(variable) => vec![untouched],
            op => vec![untouched && matches!(op, Op::Load(_))],
        };
        check_flag(&function, NamedAnalysis::Borrowed, initial, advance, |it| !it.contains(&false));
    }

    #[test]
    fn a_block_has_the_facts_of_its_ends(function in random::function()) {
        let reachable = naive::reachable(&function);
        for analysis in NamedAnalysis::ALL {
            let facts = analysis.run(&function);
            for block in function.blocks() {
                let (first, last) = (function.insts(block)[0], function.terminator(block).unwrap());
                assert!(facts.before(block).iter().eq(facts.before(first).iter()));
                assert!(facts.after(block).iter().eq(facts.after(last).iter()));
                assert_eq!(facts.is_reachable(block), reachable.contains(&first));
                assert!(facts.is_reachable(block) || facts.after(block).iter().next().is_none());
            }
        }
    }

    #[test]
    fn block_uses_and_definitions_give_liveness(function in random::function()) {
        let (live, chains) = (NamedAnalysis::Live.run(&function), Chains::new(&function));
        let is_private = |place: &Place| !matches!(place, Place::Variable(it) if *it >= CELL);
        let private = |facts: FactsAt<'_>| -> BTreeSet<_> {
            facts.iter().map(|fact| fact.place()).filter(is_private).collect()
        };
        for block in function.blocks().filter(|&block| live.is_reachable(block)) {
            let mut expected = &private(live.after(block)) - &chains.defined_in(block).collect();
            expected.extend(chains.used_in(block).filter(is_private));
            let parameters = function.block_parameters(block).iter().map(|&it| it.into()).collect();
            assert_eq!(&private(live.before(block)) - &parameters, expected);
        }
    }
}

#[test]
fn an_unknown_name_lists_the_analyses() {
    let message = "liveness".parse::<NamedAnalysis>().unwrap_err().to_string();
    assert!(message.contains("`liveness`") && message.contains("maybe-undefined"), "{message}");
    let words: Vec<_> = NamedAnalysis::ALL.iter().map(|analysis| analysis.word()).collect();
    assert_eq!(words, NamedAnalysis::WORDS);
}
