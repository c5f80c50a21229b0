//! The source view.

use crate::outline::{assert_outline, items, json, outline, picture, text};

#[track_caller]
fn assert_draws(source: &str, expected: &str) {
    assert_outline(&picture(source, "", |_| {}), expected);
}

const FETCH: &str = "
def f(file):
    try:
        data = file.read()
        if not data:
            return None
    except OSError as error:
        data = log(error)
    finally:
        file.close()
    use(data)
";

#[test]
fn a_loop_has_one_header() {
    assert_draws(
        "
def f(items):
    total = 0
    for item in items:
        if item < 0:
            continue
        total += item
    return total
",
        "def f(items): [> total = 0]
         total = 0 [> for item in items:]
         for item in items: [done> return total] [item> if item < 0:]
         if item < 0: [false> total += item] [true> continue]
         continue [^ for item in items:]
         total += item [^ for item in items:]
         return total",
    );
}

#[test]
fn true_means_the_whole_condition() {
    for condition in ["a", "not a", "a and not b", "not (a or b)", "a if b else not a", "0 < a < b"]
    {
        assert_draws(
            &format!("def f(a, b):\n    if {condition}: yes()\n    else: no()\n"),
            &format!(
                "def f(a, b): [> if {condition}:]
                 if {condition}: [false> no()] [true> yes()]
                 yes() [> return]
                 no() [> return]
                 return"
            ),
        );
    }
}

#[test]
fn flow_inside_a_statement_is_folded() {
    assert_draws(
        "def f(a):\n    b = [x for x in a if x] or None; c = 1 if b else 2\n    assert c\n    return c\n",
        "def f(a): [> b = [x for x in a if x] or None]
         b = [x for x in a if x] or None | c = 1 if b else 2 | assert c | return c",
    );
}

#[test]
fn finally_is_drawn_once_for_each_destination() {
    assert_draws(
        FETCH,
        "def f(file): [> try:]
         try: | data = file.read() | if not data: [false> finally:] [raises> except OSError as error:] [true> return None]
         return None [> finally:]
         except OSError as error: [match> data = log(error)] [no match> finally:]
         data = log(error) [> finally:] [raises> finally:]
         finally: | file.close() | return
         finally: | file.close() | re-raise
         finally: | file.close() | use(data) | return",
    );
}

#[test]
fn hiding_exceptions_hides_handlers() {
    assert_outline(
        &picture(FETCH, "", |options| options.exceptions = false),
        "def f(file): [> try:]
         try: | data = file.read() | if not data: [false> finally:] [true> return None]
         return None | finally: | file.close() | return
         finally: | file.close() | use(data) | return",
    );
}

#[test]
fn with_is_left_in_two_ways() {
    assert_draws(
        "def f(lock):\n    with lock:\n        work()\n    return 1\n",
        "def f(lock): [> with lock:]
         with lock: [> work()]
         work() [> leave with lock] [raises> leave with lock]
         leave with lock [> return 1]
         leave with lock [suppressed> return 1]
         return 1",
    );
}

#[test]
fn an_endless_loop_returns_to_its_header() {
    assert_draws(
        "def f():\n    start()\n    while True:\n        if done():\n            break\n    stop()\n",
        "def f(): [> start()]
         start() [> while True:]
         while True: | if done(): [false^ while True:] [true> break]
         break | stop() | return",
    );
}

#[test]
fn a_handler_that_only_a_signal_reaches_is_drawn() {
    let source =
        "def f():\n    try:\n        while True:\n            pass\n    except:\n        stop()\n";
    let lines = outline(&picture(source, "", |_| {}));
    assert!(lines.iter().any(|line| line.contains("[raises> except:]")), "{lines:#?}");
}

#[test]
fn cases_match_or_do_not() {
    assert_draws(
        "def f(x):\n    match x:\n        case [a, 1] | (1, a) if a:\n            return a\n        case _:\n            return 0\n",
        "def f(x): [> match x:]
         match x: | case [a, 1] | (1, a) if a: [match> return a] [no match> case _:]
         return a
         case _: | return 0",
    );
}

#[test]
fn unreachable_code_is_marked() {
    assert_draws(
        "def f():\n    return 1\n    print(2)\n",
        "def f(): [> return 1]\n return 1\n (unreachable) print(2)",
    );
}

#[test]
fn returns_that_share_a_finally_share_their_end() {
    assert_draws(
        "def f(a):\n    try:\n        if a: return 1\n        return 2\n    finally: g()\n",
        "def f(a): [> try:]
         try: | if a: [false> return 2] [raises> finally:] [true> return 1]
         return 1 [> finally:]
         return 2 [> finally:]
         finally: | g() | return
         finally: | g() | re-raise",
    );
}

#[test]
fn a_function_without_an_outline_gets_that_of_its_source() {
    let module = anabranch_source::lower(FETCH, &Default::default()).unwrap();
    let from_text = anabranch_ir::parse(&module.children()[0].to_string()).unwrap();
    let source = anabranch_render::Source::new(FETCH);
    let mut options = anabranch_render::Options::default();
    options.source = Some(&source);
    let drawn = anabranch_render::Picture::of_function(&from_text, &options).unwrap();
    assert_eq!(outline(&drawn), outline(&picture(FETCH, "", |_| {})));
}

#[test]
fn a_lambda_shows_only_itself() {
    assert_draws("rows.sort(key=lambda row: row.a or row.b)\n", "lambda row: row.a or row.b");
}

#[test]
fn statements_are_found_whatever_their_strings_hold() {
    let statements = [
        r#"a = f"{a["k"]:{"}"}>{w}} {{ ; # ""#,
        r"b = '\'' + r'\\' + '''if : ; '''",
        "match: int = lambda x: (y := x)",
        "case = {1: 2}[1]",
    ];
    assert_draws(
        &format!(
            "@first\n\n@second(1)\nasync def f(a, w):\n    {}\n",
            statements.join("  # (\n    ")
        ),
        &format!(
            "@first |  | @second(1) | async def f(a, w): [> {}]\n{} | return",
            statements[0],
            statements.join(" | ")
        ),
    );
}

#[test]
fn a_long_statement_keeps_its_ends() {
    let source = format!("def f():\n    return [\n{}    ]\n", "        1,\n".repeat(30));
    let graph = json(&picture(&source, "", |_| {}));
    let rows: Vec<_> = items(&graph["nodes"][1]["rows"]).map(|row| text(&row["text"])).collect();
    assert_eq!(
        rows,
        ["return [", "    1,", "    1,", "    1,", "    1,", "    … 26 more lines", "]"]
    );
}

#[test]
fn line_endings_and_tabs_change_nothing() {
    let clean = json(&picture(FETCH, "", |_| {}));
    for saved in
        [FETCH.replace('\n', "\r\n"), FETCH.replace('\n', "\r"), FETCH.replace("    ", "\t")]
    {
        assert_eq!(json(&picture(&saved, "", |_| {})), clean, "{saved:?}");
    }
}

#[test]
fn the_wrong_source_gives_a_picture_and_no_panic() {
    let module = anabranch_source::lower(FETCH, &Default::default()).unwrap();
    let others = (0..FETCH.len()).map(|cut| FETCH[..cut].to_owned());
    let odd = ["é\n".repeat(12), "f'{\n\\".repeat(9), "@\n)]:;\\\n".repeat(6), "'é\\".to_owned()];
    for other in others.chain(odd) {
        let source = anabranch_render::Source::new(other.as_str());
        let mut options = anabranch_render::Options::default();
        options.source = Some(&source);
        let picture = anabranch_render::Picture::of_function(&module.children()[0], &options);
        assert!(!outline(&picture.unwrap()).is_empty(), "{other:?}");
    }
}
