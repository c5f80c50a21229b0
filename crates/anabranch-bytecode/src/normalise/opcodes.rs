//! The meaning of every opcode of every version. The match has no default arm, so a new opcode
//! does not compile until it has one.

use anabranch_ir::{
    BinaryOp as B, Builtin, Constant, Conversion, Laziness, Op, Role, Special, TypeForm, UnaryOp,
};

use super::Normaliser;
use super::operands::{self, listed};
use crate::decode::Instruction;
use crate::error::{Result, bail};
use crate::steps::Access;
use crate::steps::Step::{self, Apply, Copy, Discard, Null, Pop, Raise, Sink, Swap};
use crate::tables::Opcode::*;

impl Normaliser<'_, '_> {
    pub(super) fn instruction(&mut self, instruction: &Instruction) -> Result<()> {
        let (minor, table) = (self.minor, self.code.stream.table);
        let n = instruction.operand;
        // A depth or count that is this far from the operand. If it saturates, the stack
        // underflows.
        let plus = |extra: u32| n.saturating_add(extra);
        match instruction.opcode {
            NOP if instruction.target.is_some() => {
                self.push_as(Step::Jump(self.target(instruction)?), Role::Implicit);
            }
            NOP => self.push_as(Apply(Op::Nop, 0), instruction.role),
            NOT_TAKEN | RESUME | PRECALL | EXTENDED_ARG | COPY_FREE_VARS | GEN_START
            | ASYNC_GEN_WRAP | END_SEND | POP_BLOCK => {}

            // The stack.
            POP_TOP | END_ASYNC_FOR => self.push(Pop),
            PUSH_NULL | RETURN_GENERATOR | BEGIN_FINALLY => self.push(Null),
            COPY => self.push(Copy(n)),
            SWAP => self.push(Swap(n)),
            DUP_TOP => self.push(Copy(1)),
            DUP_TOP_TWO => self.extend([Copy(2), Copy(2)]),
            ROT_TWO => self.push(Swap(2)),
            ROT_THREE => self.push(Sink(3)),
            ROT_FOUR => self.push(Sink(4)),
            ROT_N => self.push(Sink(n)),

            // Constants.
            LOAD_CONST => self.load_constant(n)?,
            LOAD_SMALL_INT => self.load_literal(Constant::Int(n.into())),
            LOAD_ASSERTION_ERROR => self.load_literal(Constant::Builtin(Builtin::AssertionError)),
            LOAD_COMMON_CONSTANT => self.load_literal(operands::common_constant(table, n)?),

            // Variables. From 3.12 the compiler has proved a plain load safe.
            LOAD_FAST if minor < 12 => self.fast(Access::Load, n)?,
            LOAD_FAST | LOAD_FAST_BORROW => self.fast(Access::LoadBound, n)?,
            LOAD_FAST_CHECK => self.fast(Access::Load, n)?,
            STORE_FAST => self.fast(Access::Store, n)?,
            DELETE_FAST => self.fast(Access::Delete, n)?,
            LOAD_FAST_LOAD_FAST | LOAD_FAST_BORROW_LOAD_FAST_BORROW => {
                self.fast_pair(Access::LoadBound, Access::LoadBound, n)?;
            }
            STORE_FAST_LOAD_FAST => self.fast_pair(Access::Store, Access::LoadBound, n)?,
            STORE_FAST_STORE_FAST => self.fast_pair(Access::Store, Access::Store, n)?,
            LOAD_FAST_AND_CLEAR => self.save(n)?,
            MAKE_CELL => self.make_cell(n)?,
            LOAD_CLOSURE => self.deref(Access::Cell, n)?,
            LOAD_DEREF => self.deref(Access::Load, n)?,
            STORE_DEREF => self.deref(Access::Store, n)?,
            DELETE_DEREF => self.deref(Access::Delete, n)?,
            LOAD_FROM_DICT_OR_DEREF => self.deref(Access::LoadScoped, n)?,
            LOAD_CLASSDEREF => {
                self.apply(Op::Namespace, 0);
                self.deref(Access::LoadScoped, n)?;
            }

            // Other names.
            LOAD_GLOBAL => {
                self.load_global(instruction.name_index(minor), minor >= 11 && n & 1 != 0)?
            }
            STORE_GLOBAL => self.named(Op::StoreGlobal, n, 1)?,
            DELETE_GLOBAL => self.named(Op::DeleteGlobal, n, 0)?,
            LOAD_NAME => self.named(Op::LoadName, n, 0)?,
            STORE_NAME => self.named(Op::StoreName, n, 1)?,
            DELETE_NAME => self.named(Op::DeleteName, n, 0)?,
            LOAD_FROM_DICT_OR_GLOBALS => self.named(Op::LoadScopedGlobal, n, 1)?,
            LOAD_LOCALS => self.apply(Op::Namespace, 0),
            SETUP_ANNOTATIONS => self.apply(Op::SetupAnnotations, 0),

            // Attributes and items.
            LOAD_ATTR => {
                self.load_attribute(instruction.name_index(minor), minor >= 12 && n & 1 != 0)?
            }
            LOAD_METHOD => self.load_attribute(n, true)?,
            LOAD_SUPER_ATTR => self.load_super_attribute(instruction.name_index(minor), n)?,
            STORE_ATTR => {
                self.push(Swap(2));
                self.named(Op::SetAttr, n, 2)?;
            }
            DELETE_ATTR => self.named(Op::DeleteAttr, n, 1)?,
            BINARY_SUBSCR => self.apply(Op::GetItem, 2),
            STORE_SUBSCR => self.extend([Raise(3), Apply(Op::SetItem, 3)]),
            DELETE_SUBSCR => self.apply(Op::DeleteItem, 2),
            BINARY_SLICE => self.extend([Apply(Op::Slice, 2), Apply(Op::GetItem, 2)]),
            STORE_SLICE => self.extend([Apply(Op::Slice, 2), Raise(3), Apply(Op::SetItem, 3)]),

            // Operators.
            UNARY_POSITIVE => self.apply(Op::Unary(UnaryOp::Plus), 1),
            UNARY_NEGATIVE => self.apply(Op::Unary(UnaryOp::Negate), 1),
            UNARY_INVERT => self.apply(Op::Unary(UnaryOp::Invert), 1),
            UNARY_NOT => {
                self.take_back(|step| (step == Step::Truth).then_some(()));
                self.apply(Op::Not, 1);
            }
            TO_BOOL => self.push(Step::Truth),
            BINARY_OP => self.apply(operands::binary_operator(table, n)?, 2),
            BINARY_ADD => self.apply(Op::Binary(B::Add), 2),
            BINARY_AND => self.apply(Op::Binary(B::And), 2),
            BINARY_FLOOR_DIVIDE => self.apply(Op::Binary(B::FloorDivide), 2),
            BINARY_LSHIFT => self.apply(Op::Binary(B::LeftShift), 2),
            BINARY_MATRIX_MULTIPLY => self.apply(Op::Binary(B::MatrixMultiply), 2),
            BINARY_MODULO => self.apply(Op::Binary(B::Modulo), 2),
            BINARY_MULTIPLY => self.apply(Op::Binary(B::Multiply), 2),
            BINARY_OR => self.apply(Op::Binary(B::Or), 2),
            BINARY_POWER => self.apply(Op::Binary(B::Power), 2),
            BINARY_RSHIFT => self.apply(Op::Binary(B::RightShift), 2),
            BINARY_SUBTRACT => self.apply(Op::Binary(B::Subtract), 2),
            BINARY_TRUE_DIVIDE => self.apply(Op::Binary(B::TrueDivide), 2),
            BINARY_XOR => self.apply(Op::Binary(B::Xor), 2),
            INPLACE_ADD => self.apply(Op::InPlace(B::Add), 2),
            INPLACE_AND => self.apply(Op::InPlace(B::And), 2),
            INPLACE_FLOOR_DIVIDE => self.apply(Op::InPlace(B::FloorDivide), 2),
            INPLACE_LSHIFT => self.apply(Op::InPlace(B::LeftShift), 2),
            INPLACE_MATRIX_MULTIPLY => self.apply(Op::InPlace(B::MatrixMultiply), 2),
            INPLACE_MODULO => self.apply(Op::InPlace(B::Modulo), 2),
            INPLACE_MULTIPLY => self.apply(Op::InPlace(B::Multiply), 2),
            INPLACE_OR => self.apply(Op::InPlace(B::Or), 2),
            INPLACE_POWER => self.apply(Op::InPlace(B::Power), 2),
            INPLACE_RSHIFT => self.apply(Op::InPlace(B::RightShift), 2),
            INPLACE_SUBTRACT => self.apply(Op::InPlace(B::Subtract), 2),
            INPLACE_TRUE_DIVIDE => self.apply(Op::InPlace(B::TrueDivide), 2),
            INPLACE_XOR => self.apply(Op::InPlace(B::Xor), 2),
            IS_OP => self.apply(if n == 0 { Op::Is } else { Op::IsNot }, 2),
            CONTAINS_OP => self.apply(if n == 0 { Op::In } else { Op::NotIn }, 2),
            COMPARE_OP => {
                self.apply(operands::comparison(table, n)?, 2);
                if minor >= 13 && n & 16 != 0 {
                    self.push(Step::Truth);
                }
            }
            CALL_INTRINSIC_1 => self.intrinsic(listed(table.intrinsics_1, n, "intrinsic")?)?,
            CALL_INTRINSIC_2 => self.intrinsic(listed(table.intrinsics_2, n, "intrinsic")?)?,

            // Calls and definitions.
            CALL_FUNCTION => self.call(plus(1)),
            CALL | CALL_METHOD => self.call(plus(2)),
            KW_NAMES => self.keywords = self.name_list(self.code.constant(n)?)?,
            CALL_FUNCTION_KW => self.call_with_keywords(plus(1))?,
            CALL_KW => self.call_with_keywords(plus(2))?,
            CALL_FUNCTION_EX => match minor {
                ..=10 => self.apply(Op::CallSpread, 2 + (n & 1)),
                11..=13 => self.apply(Op::CallSpread, 3 + (n & 1)),
                14.. => self.apply(Op::CallSpread, 4),
            },
            DICT_MERGE => {
                let callee = plus(if minor >= 13 { 5 } else { 4 });
                self.extend([Copy(plus(1)), Swap(2), Copy(callee), Apply(Op::MergeKeywords, 3)]);
            }
            MAKE_FUNCTION => self.make_function(n)?,
            SET_FUNCTION_ATTRIBUTE => self.push(Step::Stray),
            LOAD_BUILD_CLASS => self.apply(Op::ClassBuilder, 0),

            // Modules.
            IMPORT_NAME => {
                let laziness = match (minor, n & 3) {
                    (15.., 0) => Laziness::Optional,
                    (15.., 1) => Laziness::Lazy,
                    _ => Laziness::Eager,
                };
                self.named(|name| Op::Import(name, laziness), instruction.name_index(minor), 2)?;
            }
            IMPORT_FROM => {
                self.push(Copy(1));
                self.named(Op::ImportFrom, n, 1)?;
            }
            IMPORT_STAR => self.apply(Op::ImportStar, 1),
            PRINT_EXPR => self.apply(Op::Display, 1),

            // Displays.
            BUILD_TUPLE => self.apply(Op::Tuple, n),
            BUILD_LIST => self.apply(Op::List, n),
            BUILD_SET => self.apply(Op::Set, n),
            BUILD_MAP => self.apply(Op::Dict, plus(n)),
            BUILD_CONST_KEY_MAP => self.dict_with_constant_keys(n)?,
            BUILD_SLICE => self.apply(Op::Slice, n),
            LIST_APPEND => self.extend([Copy(plus(1)), Swap(2), Apply(Op::ListAppend, 2)]),
            LIST_EXTEND => self.extend([Copy(plus(1)), Swap(2), Apply(Op::ListExtend, 2)]),
            SET_ADD => self.extend([Copy(plus(1)), Swap(2), Apply(Op::SetAdd, 2)]),
            SET_UPDATE => self.extend([Copy(plus(1)), Swap(2), Apply(Op::SetUpdate, 2)]),
            DICT_UPDATE => self.extend([Copy(plus(1)), Swap(2), Apply(Op::DictUpdate, 2)]),
            MAP_ADD => self.extend([Copy(plus(2)), Sink(3), Apply(Op::SetItem, 3)]),
            LIST_TO_TUPLE => self.apply(Op::ListToTuple, 1),
            BUILD_LIST_UNPACK => self.gather(Op::List, Op::ListExtend, n)?,
            BUILD_SET_UNPACK => self.gather(Op::Set, Op::SetUpdate, n)?,
            BUILD_MAP_UNPACK => self.gather(Op::Dict, Op::DictUpdate, n)?,
            BUILD_MAP_UNPACK_WITH_CALL => self.gather(Op::Dict, Op::MergeKeywords, n)?,
            BUILD_TUPLE_UNPACK | BUILD_TUPLE_UNPACK_WITH_CALL => {
                self.gather(Op::List, Op::ListExtend, n)?;
                self.apply(Op::ListToTuple, 1);
            }
            UNPACK_SEQUENCE => self.apply(Op::Unpack(n), 1),
            UNPACK_EX => self.apply(Op::UnpackStar(n & 0xff, n >> 8), 1),

            // Strings.
            FORMAT_VALUE => self.apply(Op::Format(operands::conversion(n & 3)?), 1 + (n >> 2 & 1)),
            CONVERT_VALUE => self.convert(operands::conversion(n)?)?,
            FORMAT_SIMPLE => self.apply(Op::Format(Conversion::Plain), 1),
            FORMAT_WITH_SPEC => self.apply(Op::Format(Conversion::Plain), 2),
            BUILD_STRING => self.apply(Op::Concat, n),
            BUILD_INTERPOLATION => {
                self.apply(Op::Interpolation(operands::conversion(n >> 2)?), 2 + (n & 1));
            }
            BUILD_TEMPLATE => self.apply(Op::Template, 2),

            // Patterns. In 3.10 a flag says whether the result is a match.
            MATCH_SEQUENCE => self.extend([Copy(1), Apply(Op::IsSequence, 1)]),
            MATCH_MAPPING => self.extend([Copy(1), Apply(Op::IsMapping, 1)]),
            GET_LEN => self.extend([Copy(1), Apply(Op::Length, 1)]),
            MATCH_KEYS => {
                self.extend([Copy(2), Copy(2), Apply(Op::MatchKeys, 2)]);
                self.flag_match();
            }
            MATCH_CLASS => {
                let names = self.take_constant("the keywords of a class pattern")?;
                let names = self.name_list(names)?;
                self.apply(Op::MatchClass(n, names), 2);
                self.flag_match();
            }
            COPY_DICT_WITHOUT_KEYS => self.extend([Copy(2), Swap(2), Apply(Op::MatchRest, 2)]),

            // Jumps.
            JUMP_FORWARD | JUMP_ABSOLUTE | JUMP_BACKWARD | JUMP_BACKWARD_NO_INTERRUPT => {
                self.push_as(Step::Leap(self.target(instruction)?), instruction.role);
            }
            POP_JUMP_IF_TRUE | POP_JUMP_FORWARD_IF_TRUE | POP_JUMP_BACKWARD_IF_TRUE => {
                self.branch(true, instruction)?;
            }
            POP_JUMP_IF_FALSE | POP_JUMP_FORWARD_IF_FALSE | POP_JUMP_BACKWARD_IF_FALSE => {
                self.branch(false, instruction)?;
            }
            POP_JUMP_IF_NONE | POP_JUMP_FORWARD_IF_NONE | POP_JUMP_BACKWARD_IF_NONE => {
                self.branch_on_none(true, instruction)?;
            }
            POP_JUMP_IF_NOT_NONE | POP_JUMP_FORWARD_IF_NOT_NONE | POP_JUMP_BACKWARD_IF_NOT_NONE => {
                self.branch_on_none(false, instruction)?;
            }
            JUMP_IF_TRUE_OR_POP | JUMP_IF_FALSE_OR_POP => {
                self.push(Copy(1));
                self.branch(instruction.opcode == JUMP_IF_TRUE_OR_POP, instruction)?;
                self.push(Pop);
            }
            RETURN_VALUE => self.push_as(Apply(Op::Return, 1), instruction.role),
            RETURN_CONST => {
                self.push(Step::Constant(self.code.constant(n)?));
                self.push_as(Apply(Op::Return, 1), instruction.role);
            }

            // Iteration and suspension. From 3.15 an iterator takes two slots.
            GET_ITER if n != 0 => self.delegate(Op::YieldFrom)?,
            GET_ITER => {
                self.take_iterator(Op::Iter);
                if minor >= 15 {
                    self.push(Null);
                }
            }
            GET_AITER => self.take_iterator(Op::AsyncIter),
            FOR_ITER => self.for_iter(instruction)?,
            GET_ANEXT => self.async_for(instruction)?,
            END_FOR => self.push(Discard(if minor == 12 { 2 } else { 1 })),
            POP_ITER => self.extend([Discard(u32::from(minor >= 15)), Pop]),
            YIELD_VALUE => self.apply(Op::Yield, 1),
            GET_YIELD_FROM_ITER => self.delegate(Op::YieldFrom)?,
            GET_AWAITABLE => self.delegate(Op::Await(self.await_site(n)))?,
            SEND | YIELD_FROM | CLEANUP_THROW => self.push(Step::Stray),

            // Exceptions.
            RAISE_VARARGS => self.apply(Op::Raise, n),
            RERAISE => self.apply(Op::Reraise, 1),
            PUSH_EXC_INFO => self.extend([Copy(1), Apply(Op::PushHandled, 1), Swap(2)]),
            POP_EXCEPT => self.pop_handled(),
            CHECK_EXC_MATCH => self.extend([Copy(2), Swap(2), Apply(Op::ExceptionMatches, 2)]),
            JUMP_IF_NOT_EXC_MATCH => {
                self.apply(Op::ExceptionMatches, 2);
                self.branch(false, instruction)?;
            }
            CHECK_EG_MATCH => self.apply(Op::SplitGroup, 2),
            PREP_RERAISE_STAR => self.apply(Op::MergeGroups, 2),
            SETUP_FINALLY => self.protect(n, 0),
            CALL_FINALLY => self.extend([Null, Step::Jump(self.target(instruction)?)]),
            END_FINALLY => self.end_finally(instruction)?,
            POP_FINALLY => self.pop_finally(instruction),

            // `with`.
            BEFORE_WITH => self.enter(Special::Enter, Special::Exit),
            BEFORE_ASYNC_WITH => self.enter(Special::AsyncEnter, Special::AsyncExit),
            SETUP_WITH => {
                self.enter(Special::Enter, Special::Exit);
                self.protect(n, -1);
            }
            SETUP_ASYNC_WITH => self.protect(n, -1),
            LOAD_SPECIAL => {
                self.extend([Apply(Op::GetSpecial(operands::special_method(table, n)?), 1), Null]);
            }
            WITH_EXCEPT_START => self.exit_with_exception(),
            WITH_CLEANUP_START => self.start_cleanup(instruction),
            WITH_CLEANUP_FINISH => self.finish_cleanup(instruction)?,
        }
        Ok(())
    }

    fn intrinsic(&mut self, name: &str) -> Result<()> {
        let typing = |form, count| Apply(Op::Typing(form), count);
        match name.trim_start_matches("INTRINSIC_") {
            "ASYNC_GEN_WRAP" => {}
            "STOPITERATION_ERROR" => self.push(Step::Stray),
            "PRINT" => self.extend([Apply(Op::Display, 1), Null]),
            "IMPORT_STAR" => self.extend([Apply(Op::ImportStar, 1), Null]),
            "UNARY_POSITIVE" => self.apply(Op::Unary(UnaryOp::Plus), 1),
            "LIST_TO_TUPLE" => self.apply(Op::ListToTuple, 1),
            "PREP_RERAISE_STAR" => self.apply(Op::MergeGroups, 2),
            "TYPEVAR" => self.push(typing(TypeForm::TypeVar, 1)),
            "PARAMSPEC" => self.push(typing(TypeForm::ParamSpec, 1)),
            "TYPEVARTUPLE" => self.push(typing(TypeForm::TypeVarTuple, 1)),
            "SUBSCRIPT_GENERIC" => self.push(typing(TypeForm::Generic, 1)),
            "TYPEVAR_WITH_BOUND" => self.push(typing(TypeForm::BoundTypeVar, 2)),
            "TYPEVAR_WITH_CONSTRAINTS" => self.push(typing(TypeForm::ConstrainedTypeVar, 2)),
            "SET_TYPEPARAM_DEFAULT" => self.push(typing(TypeForm::WithDefault, 2)),
            "TYPEALIAS" => {
                self.take_tuple(3, "the parts of a type alias")?;
                self.push(typing(TypeForm::Alias, 3));
            }
            "SET_FUNCTION_TYPE_PARAMS" => self.set_type_parameters(),
            _ => bail!("{name} is not a function that can be called"),
        }
        Ok(())
    }

    fn flag_match(&mut self) {
        if self.minor == 10 {
            let none = self.literal(Constant::None);
            self.extend([Copy(1), none, Apply(Op::IsNot, 2)]);
        }
    }

    /// From 3.13 a field is converted before its format spec is evaluated. The order only shows if
    /// the spec is not a constant.
    fn convert(&mut self, conversion: Conversion) -> Result<()> {
        let opcode = |distance| self.ahead(distance).map(|next| (next.opcode, next.operand));
        match (opcode(1), opcode(2)) {
            (Some((FORMAT_SIMPLE, _)), _) => {
                self.apply(Op::Format(conversion), 1);
                self.index += 1;
            }
            (Some((LOAD_CONST, spec)), Some((FORMAT_WITH_SPEC, _))) => {
                let spec = Step::Constant(self.code.constant(spec)?);
                self.extend([spec, Apply(Op::Format(conversion), 2)]);
                self.index += 2;
            }
            _ => self.apply(Op::Format(conversion), 1),
        }
        Ok(())
    }

    fn dict_with_constant_keys(&mut self, count: u32) -> Result<()> {
        let keys = self.take_constant("the keys")?;
        let keys = self.code.stream.tuple(keys, "the constant that holds the keys")?;
        if keys.len() != count as usize {
            bail!("there are {} keys for {count} values", keys.len());
        }
        for (done, &key) in (0..).zip(keys) {
            self.extend([Step::Constant(key), Copy(count + done + 1)]);
        }
        self.extend([Apply(Op::Dict, count * 2), Sink(count + 1), Discard(count)]);
        Ok(())
    }

    /// 3.8 evaluates all the parts of a display with stars before it joins them.
    fn gather(&mut self, empty: Op, add: Op, count: u32) -> Result<()> {
        self.code.stream.budget.spend(count as usize * 4)?;
        self.apply(empty, 0);
        for left in (1..=count).rev() {
            self.extend([Copy(1), Copy(left + 2)]);
            match add {
                Op::MergeKeywords => self.extend([Copy(count + 5), Apply(add, 3)]),
                _ => self.apply(add, 2),
            }
        }
        self.extend([Sink(count + 1), Discard(count)]);
        Ok(())
    }
}
