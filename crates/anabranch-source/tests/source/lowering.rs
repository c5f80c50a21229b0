//! The shape of the IR, which analyses rely on. That it behaves as CPython does is shown by
//! running it, in the emitter's tests.

use anabranch_ir::{Block, EdgeKind, Function, Inst, Laziness, Op, Role, Storage, Visibility};

use crate::lowered;

/// The first function of a module.
fn function(minor: u8, text: &str) -> Function {
    Function::clone(&lowered(minor, text).children()[0])
}

fn insts(function: &Function) -> impl Iterator<Item = Inst> {
    function.blocks().flat_map(|block| function.insts(block).iter().copied())
}

fn count(function: &Function, word: &str) -> usize {
    insts(function).filter(|&inst| function.op(inst).word() == word).count()
}

/// The source text of an instruction that lies on one line.
fn text_of<'a>(text: &'a str, function: &Function, inst: Inst) -> &'a str {
    let span = function.span(inst);
    &text.lines().nth(span.line as usize - 1).unwrap()
        [span.column as usize..span.end_column as usize]
}

/// The globals that straight-line code reads, in order.
fn order(minor: u8, text: &str) -> String {
    let module = lowered(minor, text);
    let names = insts(&module).filter_map(|inst| match module.op(inst) {
        Op::LoadName(name) => Some(module.name(name)),
        _ => None,
    });
    names.collect::<Vec<_>>().join(" ")
}

/// The lines on which a statement starts that no path from the entry reaches.
fn dead_lines(function: &Function) -> Vec<u32> {
    let mut reached = vec![false; function.block_count()];
    let mut pending = vec![Block::ENTRY];
    while let Some(block) = pending.pop() {
        if !std::mem::replace(&mut reached[block.index()], true) {
            pending.extend(function.edges(block).iter().map(|edge| edge.target));
        }
    }
    let dead = insts(function).filter(|&inst| {
        function.origin(inst).starts_statement && !reached[function.block_of(inst).index()]
    });
    let mut lines: Vec<_> = dead.map(|inst| function.span(inst).line).collect();
    lines.sort_unstable();
    lines
}

#[test]
fn operands_are_evaluated_in_cpythons_order() {
    assert_eq!(order(12, "b[c] = d.e = a"), "a b c d");
    assert_eq!(order(12, "a[b] += c"), "a b c");
    assert_eq!(order(12, "a(k=c, *b, **d)"), "a b c d");
    assert_eq!(order(12, "{a: b, **c, d: e}"), "a b c d e");
    assert_eq!(order(12, "@a\ndef f(p: e = b, /, q: d = 0, *, r=c) -> f: pass"), "a b c d e f");
    assert_eq!(order(14, "@a\ndef f(p: e = b, /, q: d = 0, *, r=c) -> f: pass"), "a b c");
    assert_eq!(order(12, "b.x: c = a"), "a b c");
    assert_eq!(order(14, "b.x: c = a"), "a b");
}

#[test]
fn stores_have_a_role_and_the_span_of_the_name() {
    let text = "def f(z):
 a = z
 a += 1
 b, [c, *d] = z
 for e, g in z: pass
 with z as h: (i := z)
 try: import j.k, l as m
 except z as n: pass
 match z:
  case [o]: pass
 class p: pass";
    let f = function(12, text);
    let mut stores: Vec<_> = insts(&f).filter(|&it| matches!(f.op(it), Op::Store(_))).collect();
    stores.sort_by_key(|&inst| f.span(inst));
    let stores =
        stores.iter().map(|&it| format!("{}:{}", text_of(text, &f, it), f.origin(it).role));
    assert_eq!(
        stores.collect::<Vec<_>>().join(" "),
        "a:plain a:augmented b:unpacked c:unpacked d:unpacked e:loop_target g:loop_target \
         h:with_target i:walrus j:import m:import n:except_target o:capture p:definition"
    );
}

#[test]
fn conditions_branch_on_each_operand() {
    let text = "def f(a, b, c):\n if a and not (b or 0 < c < 9): return 1";
    let f = function(12, text);
    let branches = insts(&f).filter(|&inst| f.op(inst) == Op::Branch);
    let tests: Vec<_> = branches.map(|inst| text_of(text, &f, inst)).collect();
    assert_eq!(tests, ["a", "b", "0 < c", "c < 9"]);
    assert!(f.blocks().all(|block| f.block_parameters(block).is_empty()));
}

#[test]
fn a_nested_operand_is_tested_twice_only_where_cpython_does() {
    let joins = |minor| {
        let f = function(minor, "def f(a, b, c): return a and b or c");
        f.blocks().filter(|&block| !f.block_parameters(block).is_empty()).count()
    };
    assert_eq!([11, 12, 13, 14].map(joins), [1, 2, 2, 1]);
}

#[test]
fn plain_control_flow_has_no_needless_blocks() {
    let blocks = |body: &str| function(12, &format!("def f(a):\n {body}")).block_count();
    assert_eq!(blocks("a(a.b, [a + 1])"), 1);
    assert_eq!(blocks("if a: a()"), 3);
    assert_eq!(blocks("if a: return 1\n else: return 2"), 3);
    assert_eq!(blocks("for x in a: a()"), 4);
    assert_eq!(blocks("while True: a()"), 2);
}

#[test]
fn unreachable_statements_are_kept() {
    let dead = |body: &str| dead_lines(&function(12, &format!("def f(a):\n{body}")));
    assert_eq!(dead(" return\n a()\n pass"), [3, 4]);
    assert_eq!(dead(" while 1: a()\n else: a()\n a()"), [3, 4]);
    assert_eq!(dead(" while True:\n  if a: break\n a()"), [0; 0]);
    assert_eq!(dead(" assert False\n a()"), [3]);
    assert_eq!(dead(" try: pass\n except: a()"), [3]);
    assert_eq!(dead(" try: a()\n finally: return\n a()"), [4]);
    assert_eq!(dead(" with a: return a()\n a()"), [0; 0]);
    assert_eq!(dead(" try: raise a\n except* a: raise\n except* a: raise\n a()"), [5]);
}

#[test]
fn finally_is_copied_once_for_each_destination() {
    let text = "def f(a):
 for x in a:
  try:
   if x: return 1
   if x: return 2
   if x: break
   if x: continue
  finally: cleanup(lambda: x)";
    let f = function(12, text);
    assert_eq!((count(&f, "load_global"), count(&f, "return"), f.children().len()), (5, 2, 1));
}

#[test]
fn only_protected_back_edges_poll() {
    let polls = |body: &str| count(&function(12, &format!("def f(a):\n {body}")), "poll");
    assert_eq!(polls("while a: pass"), 0);
    assert_eq!(polls("with a:\n  while a:\n   if a: continue"), 1);
    assert_eq!(polls("with a: [0 for b in a if b for c in b]"), 2);
}

#[test]
fn a_loop_holds_its_iterator_until_it_is_left() {
    for exit in ["break", "return", "raise", "while True: pass"] {
        let f = function(12, &format!("def f(a):\n for x in a:\n  a()\n  {exit}"));
        let find = |op| insts(&f).find(|&inst| f.op(inst) == op).unwrap();
        assert_eq!(f.operands(find(Op::Keep)), f.operands(find(Op::Next)), "{exit}");
    }
}

#[test]
fn with_has_a_branch_for_a_swallowed_exception() {
    let f = function(12, "def f(a):\n with a: a()");
    let branch = insts(&f).find(|&inst| f.origin(inst).role == Role::Suppression).unwrap();
    let ends = f.edges(f.block_of(branch)).iter();
    let ends = ends.map(|edge| (edge.kind, f.op(f.terminator(edge.target).unwrap())));
    assert_eq!(
        ends.collect::<Vec<_>>(),
        [(EdgeKind::True, Op::Jump), (EdgeKind::False, Op::Reraise)]
    );
}

#[test]
fn comprehensions_have_variables_of_their_own() {
    let f = function(8, "def f(x): return [x for x in x], [lambda: x for x in x]");
    let variables = f.variables().map(|it| (f.variable(it).storage, f.variable(it).visibility));
    let expected = [
        (Storage::Local, Visibility::User),
        (Storage::Local, Visibility::Comprehension),
        (Storage::Cell, Visibility::Comprehension),
    ];
    assert_eq!(variables.collect::<Vec<_>>(), expected);
    assert_eq!((count(&f, "clear"), count(&f, "new_cell")), (1, 1));
    assert_eq!(f.children()[0].info.qualname, "f.<locals>.<listcomp>.<lambda>");

    // The first iterable is the only part that sees the class.
    let class = function(12, "class C: [b for _ in a]");
    let text = class.to_string();
    assert!(text.contains("load_name a") && text.contains("load_global b"), "{text}");
}

#[test]
fn private_names_are_mangled_but_keywords_are_not() {
    let class = function(13, "class _C:\n def __f(self, __a): self.__b = __g(__k=__a, __d__=1)");
    let text = class.to_string();
    for part in ["store_name _C__f", "parameter _C__a", "set_attr _C__b", "load_global _C__g"] {
        assert!(text.contains(part), "no `{part}` in {text}");
    }
    assert!(text.contains("__k") && !text.contains("_C__k"), "{text}");
}

#[test]
fn reflection_pins_variables() {
    let pinned = |body: &str| {
        let class = function(12, &format!("class C:\n def f(a, b): {body}"));
        let f = &class.children()[0];
        f.parameters().iter().map(|&it| f.variable(it).pinned).collect::<Vec<_>>()
    };
    assert_eq!(pinned("a.locals()"), [false, false]);
    assert_eq!(pinned("super()"), [true, false]);
    assert_eq!(pinned("[locals() for _ in b]"), [true, true]);
}

#[test]
fn annotations_are_labels() {
    let f = function(13, "def f(a: list[ int ]) -> 'R':\n b: T");
    let labels = f.variables().map(|it| f.variable(it).label).chain([f.info.result_label]);
    assert_eq!(
        labels.flatten().map(|it| f.name(it)).collect::<Vec<_>>(),
        ["list[ int ]", "T", "'R'"]
    );
}

#[test]
fn only_imports_outside_try_may_become_lazy() {
    let module =
        lowered(15, "import a\nlazy import b\nfrom c import *\ntry: import d\nexcept: pass");
    let kinds = insts(&module).filter_map(|inst| match module.op(inst) {
        Op::Import(_, laziness) => Some(laziness),
        _ => None,
    });
    let expected = [Laziness::Optional, Laziness::Lazy, Laziness::Eager, Laziness::Eager];
    assert_eq!(kinds.collect::<Vec<_>>(), expected);
}

#[test]
fn a_method_call_is_on_the_line_of_its_name_from_3_10() {
    let line = |minor| {
        let module = lowered(minor, "(a\n .b(\n))");
        module.span(insts(&module).find(|&it| module.op(it).word() == "call").unwrap()).line
    };
    assert_eq!([9, 10].map(line), [1, 2]);
}
