//! Finds where text from `input()` can reach `eval`: `cargo run --example taint -- FILE`.

use anabranch::Function;
use anabranch::ir::analysis::{Analysis, BitSet, Direction, solve};
use anabranch::ir::{Block, Inst, Op, Variable};

/// The values and variables that may hold something computed from `input()`.
struct Taint<'a>(&'a Function);

impl Taint<'_> {
    /// In a set, the variables come after the values.
    fn slot(&self, variable: Variable) -> usize {
        self.0.value_count() + variable.index()
    }

    /// The name of the global that an instruction calls.
    fn callee(&self, inst: Inst) -> Option<&str> {
        let Op::Call(_) = self.0.op(inst) else { return None };
        match self.0.op(self.0.defining_inst(self.0.operands(inst)[0])?) {
            Op::LoadGlobal(name) => Some(self.0.name(name)),
            _ => None,
        }
    }
}

impl Analysis for Taint<'_> {
    type State = BitSet;

    fn direction(&self) -> Direction {
        Direction::Forward
    }

    fn bottom(&self) -> BitSet {
        BitSet::new()
    }

    fn join(&self, into: &mut BitSet, other: &BitSet) -> bool {
        into.unite(other)
    }

    fn transfer(&self, inst: Inst, tainted: &mut BitSet) {
        let from_operand = self.0.operands(inst).iter().any(|it| tainted.contains(it.index()));
        let taints = match (self.0.op(inst), self.callee(inst)) {
            (Op::Store(variable), _) => return tainted.set(self.slot(variable), from_operand),
            (Op::Load(variable), _) => tainted.contains(self.slot(variable)),
            (_, Some("input")) => true,
            (_, Some("int")) => false,
            _ => from_operand,
        };
        self.0.results(inst).for_each(|result| tainted.set(result.index(), taints));
    }

    fn transfer_edge(&self, block: Block, edge: usize, tainted: &mut BitSet) {
        let (edge, before) = (&self.0.edges(block)[edge], tainted.clone());
        let parameters = self.0.block_parameters(edge.target);
        for (parameter, argument) in parameters.iter().zip(self.0.arguments(edge)) {
            tainted.set(parameter.index(), before.contains(argument.index()));
        }
    }
}

fn tainted_lines(function: &Function) -> Result<Vec<u32>, Box<dyn std::error::Error>> {
    let taint = Taint(function);
    let solution = solve(function, &taint)?;
    let (mut cursor, mut lines) = (solution.cursor(), Vec::new());
    for &inst in function.blocks().flat_map(|block| function.insts(block)) {
        if taint.callee(inst) == Some("eval")
            && let Some(text) = function.operands(inst).get(1)
            && cursor.before(inst).is_some_and(|tainted| tainted.contains(text.index()))
        {
            lines.push(function.span(inst).line);
        }
    }
    Ok(lines)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args().nth(1).ok_or("usage: taint FILE")?;
    for function in anabranch::load(&path)?.walk() {
        for line in tainted_lines(function)? {
            println!("{path}:{line}: input reaches eval");
        }
    }
    Ok(())
}

#[test]
fn finds_the_flows_and_nothing_else() {
    let source = "\
def f(flag):
    text = input()
    eval(text.strip() if flag else '0')
    eval(str(int(text)))
    try:
        text = flag()
    except ValueError:
        eval(text)
    else:
        eval(text)
";
    let module = anabranch::parse(source).unwrap();
    let mut lines = tainted_lines(module.find("f").unwrap()).unwrap();
    lines.sort_unstable();
    assert_eq!(lines, [3, 8]);
}
