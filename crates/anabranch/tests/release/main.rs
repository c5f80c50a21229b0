//! `release` frees each reference exactly once, on every path of the standard library.

mod checker;

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;

use anabranch::Function;
use anabranch::ir::passes::Pipeline;
use anabranch::ir::{Op, verify};

/// A file or folder of `.py` and `.pyc` files to take instead, with every pipeline on each file.
const CORPUS: &str = "ANABRANCH_CORPUS";

const PIPELINES: &[&str] = &[
    "release",
    "ssa,release",
    "release-late",
    "ssa,release-late",
    "release,ssa",
    "cleanup,single-latch,ssa,constants,hoist-constants,out-of-ssa,release",
    "ssa,release-late,cleanup,single-latch,constants,hoist-constants,out-of-ssa",
    "release,release-late",
    "ssa,release,constants",
];

fn standard_library() -> PathBuf {
    let script = "import sysconfig; print(sysconfig.get_path('stdlib'), end='')";
    let python = std::env::var_os("PYTHON").unwrap_or("python3".into());
    let output = Command::new(python).args(["-c", script]).output().expect("Python runs");
    String::from_utf8(output.stdout).unwrap().into()
}

fn files_in(folder: &Path, left_out: &'static [&str]) -> Vec<PathBuf> {
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.standard_filters(false).sort_by_file_path(Path::cmp);
    walk.filter_entry(|entry| !left_out.iter().any(|name| entry.file_name() == *name));
    let paths = walk.build().map(|entry| entry.unwrap().into_path());
    paths.filter(|path| path.extension().is_some_and(|it| it == "py" || it == "pyc")).collect()
}

fn transformed(module: &Function, passes: &str) -> Function {
    let mut module = module.clone();
    passes.parse::<Pipeline>().unwrap().run(&mut module).unwrap();
    module
}

fn prove(module: &Function, pipelines: &[&str], label: impl Display) {
    for passes in pipelines {
        for function in transformed(module, passes).walk() {
            let name = &function.info.qualname;
            verify(function).unwrap_or_else(|error| panic!("{label} after {passes}: {error:#}"));
            if let Err(fault) = checker::check(function) {
                panic!("{label}::{name} after {passes}: {fault}");
            }
        }
    }
}

/// Gives the number of functions.
fn prove_file(path: &Path, pipelines: &[&str]) -> usize {
    // The library has files that are wrong on purpose.
    let Ok(module) = anabranch::load(path) else { return 0 };
    prove(&module, pipelines, path.display());
    module.walk().count()
}

#[test]
fn the_standard_library_frees_everything_once() {
    let corpus = std::env::var_os(CORPUS).map(PathBuf::from);
    let files = match &corpus {
        Some(folder) => files_in(folder, &["site-packages"]),
        None => files_in(&standard_library(), &["site-packages", "test", "__pycache__"]),
    };
    // By default each file gets plain `release`, and one of the other pipelines in turn.
    let pipelines_for = |index: usize| match corpus {
        Some(_) => PIPELINES.to_vec(),
        None => vec![PIPELINES[0], PIPELINES[1 + index % (PIPELINES.len() - 1)]],
    };
    let threads = thread::available_parallelism().map_or(1, usize::from);
    let share = |first| {
        let files = files.iter().enumerate().skip(first).step_by(threads);
        files.map(|(index, path)| prove_file(path, &pipelines_for(index))).sum::<usize>()
    };
    let functions: usize = thread::scope(|scope| {
        let workers: Vec<_> = (0..threads).map(|first| scope.spawn(move || share(first))).collect();
        workers.into_iter().map(|worker| worker.join().unwrap()).sum()
    });
    println!("{functions} functions proved");
    assert!(functions > if corpus.is_some() { 0 } else { 10_000 });
}

/// In each function only a marker holds `x` in the loop, after one pass or another.
const ENDLESS_LOOPS: &str = "
def decided_by_a_constant(g):
    x = g()
    go = True
    while go:
        g()
    return x

def read_for_nothing(g):
    x = g()
    while True:
        x
        g()

def copied_and_deleted(g):
    x = g()
    while True:
        y = x
        del y
        g()

def never_bound(g):
    x = 1
    del x
    g(x)
    while True:
        g()
";

#[test]
fn nothing_is_lost_in_an_endless_loop() {
    prove(&anabranch::parse(ENDLESS_LOOPS).unwrap(), PIPELINES, "ENDLESS_LOOPS");
}

const SAMPLE: &str = "
def f(items, unused):
    for item in items:
        try:
            total = item.price * count(item)
        except KeyError as error:
            log(error)
            continue
        if total:
            del item
            return total
";

/// Drops, doubles and advances each release in turn.
#[test]
fn the_checker_finds_every_misplaced_release() {
    let module = anabranch::parse(SAMPLE).unwrap();
    let mut mutants = 0;
    for passes in ["release", "ssa,release"] {
        let function = transformed(module.find("f").unwrap(), passes);
        checker::check(&function).unwrap();
        for block in function.blocks() {
            let insts = function.insts(block);
            for (index, &inst) in insts.iter().enumerate() {
                let op = function.op(inst);
                if !matches!(op, Op::Release | Op::ReleaseVariable(_)) {
                    continue;
                }
                let (before, after) = (&insts[..index], &insts[index + 1..]);
                let mut variants =
                    vec![[before, after].concat(), [before, &[inst, inst], after].concat()];
                let uses_it = |&other: &_| {
                    function.operands(inst).iter().any(|it| function.operands(other).contains(it))
                        || op.variable().is_some() && function.op(other).variable() == op.variable()
                };
                if let Some(last_use) = before.iter().rposition(uses_it) {
                    variants
                        .push([&before[..last_use], &[inst], &before[last_use..], after].concat());
                }
                for variant in variants {
                    let mut mutant = function.clone();
                    mutant.set_insts(block, &variant);
                    assert!(checker::check(&mutant).is_err(), "{mutant}");
                    mutants += 1;
                }
            }
        }
    }
    assert!(mutants > 80, "{mutants}");
}
