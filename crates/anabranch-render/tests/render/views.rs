//! The views other than the source view.

use anabranch_bytecode::offsets;
use anabranch_graph::Graph;
use anabranch_render::{Error, Options, Picture, View};

use crate::outline::{assert_outline, items, json, outline, picture, text};

const DIAMOND: &str = "
def f(a):
    if a:
        return 1
    if b():
        c()
    return 2
";

#[test]
fn the_ir_view_folds_raising_operations_and_loses_no_block() {
    let source = "def f(a):\n    try:\n        a.b.c(d).e()\n    except:\n        pass\n";
    let module = anabranch_source::lower(source, &Default::default()).unwrap();
    let function = &module.children()[0];
    let graph = json(&Picture::of_function(function, &Options::default()).unwrap());
    assert_eq!(graph["view"], "ir");

    let mut blocks: Vec<_> =
        items(&graph["nodes"]).flat_map(|node| items(&node["blocks"])).collect();
    blocks.sort_by_key(|block| block.as_u64());
    assert!(blocks.into_iter().eq((0..function.block_count()).map(|block| block as u64)));
    assert!(items(&graph["nodes"]).any(|node| items(&node["blocks"]).count() >= 7));
    assert_eq!(items(&graph["edges"]).filter(|edge| edge["kind"] == "exception").count(), 1);

    let hidden = outline(&picture(source, "", |options| {
        (options.view, options.exceptions) = (Some(View::Ir), false);
    }));
    assert!(!hidden.iter().any(|line| line.contains("catch") || line.contains("raises>")));
}

#[test]
fn blocks_on_the_unwind_edges_of_a_run_share_a_box() {
    let boxes = |statements: usize| {
        let body = "        x = g(x)\n".repeat(statements);
        let source = format!("def f(x):\n    try:\n{body}    except E:\n        return x\n");
        outline(&picture(&source, "ssa,out-of-ssa", |options| options.view = Some(View::Ir))).len()
    };
    assert_eq!(boxes(30), boxes(2));
}

#[test]
fn the_dominator_tree() {
    assert_outline(
        &picture(DIAMOND, "", |options| options.view = Some(View::Dominators)),
        "def f(a): [> if a:]
         if a: [> if b():] [> return 1]
         if b(): [> c()] [> return 2]
         return 1\n c()\n return 2",
    );
}

#[test]
fn the_post_dominator_tree_has_one_exit() {
    assert_outline(
        &picture(DIAMOND, "", |options| options.view = Some(View::PostDominators)),
        "exit [> if a:] [> return 1] [> return 2]
         if a: [> def f(a):]
         return 2 [> c()] [> if b():]
         def f(a):\n return 1\n c()\n if b():",
    );
}

#[test]
fn a_return_under_a_handler_is_still_a_way_out() {
    let source = "def f():\n    try:\n        return g()\n    except:\n        return 0\n";
    let lines = outline(&picture(source, "", |options| options.view = Some(View::PostDominators)));
    assert!(lines.contains(&"exit [> except:] [> try:]".to_owned()), "{lines:#?}");
}

#[test]
fn a_view_says_what_it_lacks() {
    let module = anabranch_source::lower(DIAMOND, &Default::default()).unwrap();
    for (view, error) in [(View::Source, Error::NoSource), (View::Bytecode, Error::NoBytecode)] {
        let mut options = Options::default();
        options.view = Some(view);
        assert_eq!(Picture::of_function(&module, &options).unwrap_err(), error);
    }
}

#[test]
fn the_bytecode_view_has_every_instruction_of_every_version() {
    for minor in 8..=15 {
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../anabranch-bytecode/tests/fixtures");
        let pyc = std::fs::read(format!("{folder}/sample-3.{minor}.pyc")).unwrap();
        for code in offsets::from_pyc(&pyc).unwrap() {
            let graph = json(&Picture::of_bytecode(&code, true));
            let rows = items(&graph["nodes"]).flat_map(|node| items(&node["rows"]));
            let drawn = rows.map(|row| {
                (
                    row["number"].as_u64().unwrap() as u32,
                    text(&row["text"]).split(' ').next().unwrap(),
                )
            });
            let all = code.blocks.iter().flat_map(|block| &block.instructions);
            assert!(drawn.eq(all.map(|inst| (inst.offset, inst.name))), "{}", code.qualname);
        }
    }
}

#[test]
fn any_graph_can_be_drawn() {
    let graph = Graph::new(4, 1, [(1, 0), (0, 0), (0, 2), (3, 2)]).unwrap();
    let picture = Picture::of_graph(
        &graph,
        |node| format!("n{node}"),
        |edge| (edge == 2).then(|| "x".into()),
    );
    assert_outline(&picture, "n1 [> n0]\n n0 [^ n0] [x> n2]\n n2\n (unreachable) n3 [> n2]");
    assert_outline(&picture.dominators(), "n1 [> n0]\n n0 [> n2]\n n2\n (unreachable) n3");
}
