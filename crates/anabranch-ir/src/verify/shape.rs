//! The rules that one declaration, instruction or block can break alone.

use super::{Fault, Site, Survey, Use};
use crate::function::{Definition, Function};
use crate::ids::{Block, Inst, Value};
use crate::info::{Execution, ParameterKind, Storage};
use crate::properties::Immediate;
use crate::syntax::{EdgeKind, Op};

pub(super) fn check(function: &Function) -> Result<Survey, Fault> {
    check_declarations(function).map_err(|message| Fault { block: None, inst: None, message })?;
    if !function.block_parameters(Block::ENTRY).is_empty() {
        return Err(Fault::in_block(Block::ENTRY, "the entry block cannot have parameters"));
    }
    let mut survey = Survey {
        sites: vec![Site::NOWHERE; function.value_count()],
        distant_uses: Vec::new(),
        has_exceptions: false,
        has_unbound_values: false,
    };
    function.blocks().try_for_each(|block| survey.check_block(function, block))?;
    Ok(survey)
}

impl Survey {
    fn check_block(&mut self, function: &Function, block: Block) -> Result<(), Fault> {
        for &parameter in function.block_parameters(block) {
            self.define(
                function,
                parameter,
                Definition::Parameter(block),
                Site { block, from: 0 },
            )?;
        }
        let insts = function.insts(block);
        let is_protected = function.handler(block).is_some();
        self.has_exceptions |= is_protected;
        for (index, &inst) in insts.iter().enumerate() {
            self.check_inst(function, block, index, inst)
                .map_err(|why| Fault::at(block, inst, why))?;
            self.note_uses(function.operands(inst).iter(), block, inst);
            let properties = function.op(inst).properties();
            if index + 1 == insts.len() {
                check_edges(function, block)?;
                for (position, edge) in function.edges(block).iter().enumerate() {
                    let is_result = |&value: &Value| function.results(inst).any(|it| it == value);
                    let earlier = |value: &&Value| position > 0 || !is_result(value);
                    self.note_uses(function.arguments(edge).iter().filter(earlier), block, inst);
                }
            } else if properties.is_terminator() {
                return Err(Fault::at(block, inst, "must end its block"));
            } else if is_protected && properties.raises() {
                let why = "can raise under a handler, so it must end its block";
                return Err(Fault::at(block, inst, why));
            }
            let site = Site { block, from: index as u32 + 1 };
            for result in function.results(inst) {
                self.define(function, result, Definition::Result(inst), site)?;
            }
        }
        if insts.is_empty() { check_edges(function, block) } else { Ok(()) }
    }

    #[inline(always)]
    fn define(
        &mut self,
        function: &Function,
        value: Value,
        definition: Definition,
        site: Site,
    ) -> Result<(), Fault> {
        match self.sites.get_mut(value.index()) {
            Some(known @ &mut Site::NOWHERE) if function.definition(value) == definition => {
                *known = site;
                Ok(())
            }
            _ => Err(Fault::in_block(site.block, format!("{value} is defined more than once"))),
        }
    }

    #[inline(always)]
    fn note_uses<'v>(&mut self, values: impl Iterator<Item = &'v Value>, block: Block, inst: Inst) {
        for &value in values {
            if self.sites.get(value.index()).is_none_or(|site| site.block != block) {
                self.distant_uses.push(Use { value, block, inst });
            }
        }
    }

    #[inline(always)]
    fn check_inst(
        &mut self,
        function: &Function,
        block: Block,
        index: usize,
        inst: Inst,
    ) -> Result<(), String> {
        let require = |holds: bool, why: &str| if holds { Ok(()) } else { Err(why.to_owned()) };
        let op = function.op(inst);
        let count = function.operands(inst).len();
        require(function.block_of(inst) == block, "stands in two blocks")?;
        let counts = op.operand_counts();
        if !counts.contains(&count) {
            return Err(match counts.into_inner() {
                (fewest, most) if fewest == most => format!("takes {most} operand(s), not {count}"),
                (fewest, usize::MAX) => format!("takes at least {fewest} operand(s), not {count}"),
                (fewest, most) => format!("takes {fewest} to {most} operands, not {count}"),
            });
        }
        let is_known = |immediate| is_known(function, immediate);
        require(op.all_immediates(is_known), "names something that the function lacks")?;

        let execution = function.info.execution;
        let is_generator =
            matches!(execution, Execution::Generator | Execution::AwaitableGenerator);
        match op {
            Op::Dict => require(count.is_multiple_of(2), "needs a value for each key"),
            Op::Call(keywords) => {
                require(function.names(keywords).len() < count, "has more keywords than arguments")
            }
            Op::MakeFunction(child) => require(
                function.child(child).free_variables().count() == count,
                "needs one cell for each free variable of the nested function",
            ),
            Op::Argument(variable) => {
                require(block == Block::ENTRY, "must stand in the entry block")?;
                require(function.variable(variable).parameter.is_some(), "needs a parameter")
            }
            Op::Cell(variable) | Op::NewCell(variable) | Op::SetCell(variable) => require(
                function.variable(variable).storage != Storage::Local,
                "needs a cell or free variable",
            ),
            Op::Catch => {
                self.has_exceptions = true;
                require(index == 0 && block != Block::ENTRY, "must start a handler's block")
            }
            op if op.may_give_unbound() => {
                self.has_unbound_values = true;
                Ok(())
            }
            Op::Yield => require(
                is_generator || execution == Execution::AsyncGenerator,
                "can only stand in a generator",
            ),
            Op::YieldFrom => require(is_generator, "can only stand in a synchronous generator"),
            Op::Await(_) | Op::AsyncNext => require(
                matches!(execution, Execution::Coroutine | Execution::AsyncGenerator),
                "can only stand in a coroutine or an asynchronous generator",
            ),
            _ => Ok(()),
        }
    }
}

fn check_declarations(function: &Function) -> Result<(), String> {
    let mut collectors = Vec::new();
    for variable in function.variables() {
        let info = function.variable(variable);
        let Some(kind) = info.parameter else { continue };
        if info.storage == Storage::Free {
            return Err(format!("the parameter `{}` cannot be free", function.name(info.name)));
        }
        if matches!(kind, ParameterKind::VarPositional | ParameterKind::VarKeyword) {
            if collectors.contains(&kind) {
                return Err(format!("there can be only one `{kind}` parameter"));
            }
            collectors.push(kind);
        }
    }
    Ok(())
}

#[inline(always)]
fn is_known(function: &Function, immediate: Immediate) -> bool {
    match immediate {
        Immediate::Variable(variable) => variable.index() < function.variable_count(),
        Immediate::Name(name) => name.index() < function.name_count(),
        Immediate::Constant(constant) => function.constants.is_valid(constant),
        Immediate::Child(child) => child.index() < function.children().len(),
        Immediate::Names(_) | Immediate::Count(_) | Immediate::Word(_) => true,
    }
}

fn check_edges(function: &Function, block: Block) -> Result<(), Fault> {
    let exists = |target: Block| target.index() < function.block_count();
    let handler = function.handler(block);
    if let Some(handler) = handler.filter(|&handler| !exists(handler)) {
        return Err(Fault::in_block(block, format!("the handler {handler} does not exist")));
    }
    let Some(last) = function.terminator(block) else {
        return Err(Fault::in_block(block, "the block has no terminator"));
    };
    let fail = |why: String| Err(Fault::at(block, last, why));
    let op = function.op(last);
    let unwinds = op.properties().raises() && handler.is_some();
    if !unwinds && !op.properties().is_terminator() {
        return fail("cannot end a block: it is no terminator, nor raises under a handler".into());
    }
    let edges = function.edges(block);
    let expected = op.normal_edges().iter().copied().chain(unwinds.then_some(EdgeKind::Unwind));
    if !edges.iter().map(|edge| edge.kind).eq(expected.clone()) {
        let words: Vec<_> = expected.map(EdgeKind::word).collect();
        return fail(format!("needs the edges [{}]", words.join(", ")));
    }
    for edge in edges {
        let target = edge.target;
        if !exists(target) {
            return fail(format!("leads to {target}, which does not exist"));
        }
        if target == Block::ENTRY {
            return fail("leads to the entry block".into());
        }
        if edge.kind == EdgeKind::Unwind && Some(target) != handler {
            return fail(format!("unwinds to {target}, which is not its block's handler"));
        }
        let passed = function.arguments(edge).len();
        let taken = function.block_parameters(target).len();
        if passed != taken {
            return fail(format!("passes {passed} value(s) to {target}, which takes {taken}"));
        }
    }
    Ok(())
}
