//! The rule `undefined-name`, for the names in `__all__`.

use anabranch_ir::{FunctionKind, Inst, Op};

use super::file::Subject;
use crate::flow::patterns::{method_call, string_constant};
use crate::report::{Finding, Level, Note, Rule};

pub(super) fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    let (function, namespace) = (subject.function, &subject.file.namespace);
    let is_module =
        function.info.kind == FunctionKind::Module && !namespace.is_stored("__getattr__");
    let Some(list) = function.find_name("__all__").filter(|_| is_module) else { return };
    let insts: Vec<_> =
        subject.flow.cfg.order.iter().flat_map(|&block| function.insts(block)).copied().collect();
    for statement in insts.chunk_by(|_, &next| !function.origin(next).starts_statement) {
        let adds =
            |&inst: &Inst| matches!(method_call(function, inst), Some((_, "append" | "extend")));
        let is_listing = statement.iter().any(|&it| function.op(it) == Op::StoreName(list))
            || (function.op(statement[0]) == Op::LoadName(list) && statement.iter().any(adds));
        let is_plain = |inst: &Inst| match function.op(*inst) {
            Op::Const(_)
            | Op::List
            | Op::Tuple
            | Op::ListAppend
            | Op::ListExtend
            | Op::ListToTuple
            | Op::Return
            | Op::Jump => true,
            Op::LoadName(_) | Op::StoreName(_) | Op::GetAttr(_) => true,
            Op::Binary(operator) | Op::InPlace(operator) => operator == anabranch_ir::BinaryOp::Add,
            _ => adds(inst),
        };
        let written = statement.iter().take_while(|&&it| function.op(it) != Op::StoreName(list));
        if !is_listing || !written.clone().all(is_plain) {
            continue;
        }
        for &inst in written {
            let name = function.result(inst).and_then(|it| string_constant(function, it));
            if let Some(name) = name.filter(|name| !namespace.is_declared(name)) {
                let mut finding = subject.finding(
                    Rule::UndefinedName,
                    Level::Error,
                    inst,
                    name,
                    format!("`__all__` lists `{name}`, which is not defined"),
                );
                let unseen = (namespace.is_package() && !subject.file.resolver.is_in_project())
                    .then(|| Note::new(finding.span, "the package has no such module").unproven());
                namespace
                    .definer(name, None)
                    .or(unseen)
                    .into_iter()
                    .for_each(|note| finding.doubt(note));
                findings.push(finding);
            }
        }
    }
}
