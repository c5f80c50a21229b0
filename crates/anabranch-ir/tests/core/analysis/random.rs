//! Random functions with any shape of graph, handlers, and each kind of variable.

use anabranch_ir::{
    Block, Builder, Constant, Function, FunctionInfo, Op, ParameterKind, Storage, Value, Variable,
    verify,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// A parameter in a cell, which a nested function assigns.
pub(crate) const CELL: Variable = Variable::from_index(3);
pub(crate) const PINNED: Variable = Variable::from_index(4);
pub(crate) const FREE: Variable = Variable::from_index(5);

pub(crate) fn config() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(3), cases: 200, ..ProptestConfig::default() }
}

pub(crate) fn function() -> impl Strategy<Value = Function> {
    prop::collection::vec(any::<u8>(), 200).prop_map(|choices| {
        let mut choices = choices.into_iter();
        build(&mut |count| usize::from(choices.next().unwrap_or(0)) % count)
    })
}

fn build(pick: &mut dyn FnMut(usize) -> usize) -> Function {
    let mut function = declarations();
    let plain: Vec<_> = (0..=pick(6)).map(|_| function.add_block()).collect();
    let handlers: Vec<_> = (0..pick(3)).map(|_| function.add_block()).collect();
    let blocks = [plain.as_slice(), &handlers].concat();
    for &block in &blocks {
        function.add_block_parameter(block);
    }
    let mut builder = Builder::new(function);
    let global = builder.constant(Constant::None);
    builder.jump(plain[0], &[global]);
    for block in blocks {
        builder.set_handler(handlers.get(pick(3)).copied());
        builder.start_block(block);
        let mut values = vec![global, builder.function().block_parameters(block)[0]];
        builder.set_unwind_arguments(&[values[pick(2)]]);
        if handlers.contains(&block) {
            values.push(builder.value(Op::Catch, &[]));
        }
        for _ in 0..pick(6) {
            let (variable, value) = (Variable::from_index(pick(6)), values[pick(values.len())]);
            let inst = match pick(9) {
                0..=2 => builder.emit(Op::Store(variable), &[value]),
                3..=4 => builder.emit(Op::Load(variable), &[]),
                5 => builder.emit(Op::Delete(variable), &[]),
                6 => builder.emit(Op::Clear(variable), &[]),
                _ => builder.emit(Op::Call(Default::default()), &[value]),
            };
            values.extend(builder.function().result(inst));
        }
        end_block(&mut builder, &plain, &values, pick);
    }
    let function = builder.finish();
    verify(&function).unwrap_or_else(|error| panic!("{error}"));
    function
}

fn end_block(
    builder: &mut Builder,
    targets: &[Block],
    values: &[Value],
    pick: &mut dyn FnMut(usize) -> usize,
) {
    let [first, second] = [(); 2].map(|()| targets[pick(targets.len())]);
    let [a, b, c] = [(); 3].map(|()| values[pick(values.len())]);
    match pick(8) {
        0 => builder.emit(Op::Return, &[a]),
        1 => builder.emit(Op::Raise, &[a]),
        2 | 3 => builder.jump(first, &[a]),
        4 => builder.terminate(Op::Next, &[a], &[(first, &[b]), (second, &[c])]),
        _ => builder.branch(a, (first, &[b]), (second, &[c])),
    };
}

fn declarations() -> Function {
    let mut function = Function::new(FunctionInfo::default());
    function.add_parameter("argument", ParameterKind::Positional);
    function.add_local("x");
    function.add_local("y");
    function.add_parameter("cell", ParameterKind::Positional);
    function.add_local("pinned");
    function.add_local("free");
    function.variable_mut(CELL).storage = Storage::Cell;
    function.variable_mut(PINNED).pinned = true;
    function.variable_mut(FREE).storage = Storage::Free;

    let mut child = Builder::new(Function::new(FunctionInfo::default()));
    let cell = child.function_mut().add_local("cell");
    child.function_mut().variable_mut(cell).storage = Storage::Free;
    let none = child.constant(Constant::None);
    child.emit(Op::Store(cell), &[none]);
    child.emit(Op::Return, &[none]);
    function.add_child(child.finish());
    function
}
