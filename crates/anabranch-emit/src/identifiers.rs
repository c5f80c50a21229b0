//! Which names and which pieces of text may stand in code. Any other is written as a string.

use anabranch_ir::Function;
use ruff_python_ast::Expr;
use ruff_python_ast::comparable::ComparableExpr;
use unicode_ident::{is_xid_continue, is_xid_start};

use crate::syntax::Id;

/// The parser recurses, by at most this many bytes of stack for each byte of text.
const STACK_PER_BYTE: usize = 4096;
/// Longer text is not taken for code.
const LONGEST_CODE: usize = 16 << 10;

fn is_reserved(name: &str) -> bool {
    matches!(
        name,
        "False"
            | "None"
            | "True"
            | "__debug__"
            | "and"
            | "as"
            | "assert"
            | "async"
            | "await"
            | "break"
            | "class"
            | "continue"
            | "def"
            | "del"
            | "elif"
            | "else"
            | "except"
            | "finally"
            | "for"
            | "from"
            | "global"
            | "if"
            | "import"
            | "in"
            | "is"
            | "lambda"
            | "nonlocal"
            | "not"
            | "or"
            | "pass"
            | "raise"
            | "return"
            | "try"
            | "while"
            | "with"
            | "yield"
    )
}

/// Whether the parser reads the text as exactly this name.
pub(crate) fn is_identifier(name: &str) -> bool {
    let mut characters = name.chars();
    characters.next().is_some_and(|first| first == '_' || is_xid_start(first))
        && characters.all(is_xid_continue)
        && !is_reserved(name)
        && (name.is_ascii() || unicode_normalization::is_nfkc(name))
}

/// What the private names in a class are mangled with.
pub(crate) fn private_name(class: &Function) -> Option<Id> {
    let name =
        if is_identifier(&class.info.name) { &class.info.name } else { crate::finish::STAND_IN };
    Some(name.trim_start_matches('_')).filter(|it| !it.is_empty()).map(Id::from)
}

fn is_private(name: &str) -> bool {
    name.starts_with("__") && !name.ends_with("__")
}

/// The name that a [`spelling`] stands for.
pub(crate) fn mangled(name: &Id, private: Option<&str>) -> Id {
    private
        .filter(|_| is_private(name))
        .map_or_else(|| name.clone(), |it| format!("_{it}{name}").into())
}

/// How to write a name inside the class `private`, which mangles those that start with `__`.
pub(crate) fn spelling(name: &str, private: Option<&str>) -> Option<Id> {
    let plain = private
        .and_then(|class| name.strip_prefix('_')?.strip_prefix(class))
        .filter(|it| is_private(it));
    (is_identifier(name) && !(private.is_some() && is_private(name)))
        .then(|| plain.unwrap_or(name).into())
}

fn with_parsed<T>(text: &str, read: impl FnOnce(&Expr) -> T) -> Option<T> {
    let stack = (text.len() <= LONGEST_CODE).then(|| (256 << 10) + STACK_PER_BYTE * text.len())?;
    stacker::maybe_grow(stack, 2 * stack, || {
        Some(read(ruff_python_parser::parse_expression(text).ok()?.expr()))
    })
}

/// Whether the text is all of one expression that can be an annotation, on one line.
pub(crate) fn is_annotation(text: &str) -> bool {
    // The list takes a star, and a comment or a second item would show in it.
    let is_whole = |list: &Expr| {
        list.as_list_expr().is_some_and(|it| match &it.elts[..] {
            [only] => !matches!(
                only,
                Expr::Named(_) | Expr::Yield(_) | Expr::YieldFrom(_) | Expr::Await(_)
            ),
            _ => false,
        })
    };
    let is_one_line =
        !text.contains(['\n', '\r', '\0']) && text.trim() == text && !text.ends_with(',');
    is_identifier(text)
        || is_one_line
            && with_parsed(&format!("[{text}]"), is_whole) == Some(true)
            && with_parsed(text.trim_start_matches('*'), |_| ()).is_some()
}

/// Whether the compiler is certain to give this very text for the annotation that it spells. It
/// writes the tree out anew, with its own spaces, brackets and quotes.
pub(crate) fn is_spelled_as_compiled(text: &str) -> bool {
    fn list(items: &[Expr]) -> Option<String> {
        Some(items.iter().map(compiled).collect::<Option<Vec<_>>>()?.join(", "))
    }
    fn primary(expr: &Expr) -> Option<String> {
        matches!(expr, Expr::Name(_) | Expr::Attribute(_) | Expr::Subscript(_))
            .then(|| compiled(expr))?
    }
    fn compiled(expr: &Expr) -> Option<String> {
        Some(match expr {
            Expr::Name(it) => it.id.to_string(),
            Expr::NoneLiteral(_) => "None".to_owned(),
            Expr::EllipsisLiteral(_) => "...".to_owned(),
            Expr::BooleanLiteral(it) => if it.value { "True" } else { "False" }.to_owned(),
            Expr::NumberLiteral(it) => it.value.as_int()?.as_u64()?.to_string(),
            Expr::StringLiteral(it) => {
                let is_plain = |it: u8| matches!(it, b' '..=b'~') && !b"'\\".contains(&it);
                it.value.to_str().bytes().all(is_plain).then(|| format!("'{}'", it.value))?
            }
            Expr::Attribute(it) => format!("{}.{}", primary(&it.value)?, it.attr),
            Expr::List(it) => format!("[{}]", list(&it.elts)?),
            Expr::Subscript(it) => match &*it.slice {
                Expr::Tuple(key) if key.len() > 1 => {
                    format!("{}[{}]", primary(&it.value)?, list(&key.elts)?)
                }
                key => format!("{}[{}]", primary(&it.value)?, compiled(key)?),
            },
            Expr::Tuple(it) if it.is_empty() => "()".to_owned(),
            Expr::UnaryOp(it) if it.op.is_u_sub() && it.operand.is_number_literal_expr() => {
                format!("-{}", compiled(&it.operand)?)
            }
            Expr::Call(it) => {
                let keywords = it.arguments.keywords.iter().map(|keyword| {
                    Some(format!("{}={}", keyword.arg.as_ref()?, compiled(&keyword.value)?))
                });
                let arguments = it.arguments.args.iter().map(compiled).chain(keywords);
                let arguments = arguments.collect::<Option<Vec<_>>>()?.join(", ");
                format!("{}({arguments})", primary(&it.func)?)
            }
            Expr::BinOp(it) if it.op.is_bit_or() && !it.right.is_bin_op_expr() => {
                format!("{} | {}", compiled(&it.left)?, compiled(&it.right)?)
            }
            _ => return None,
        })
    }
    is_identifier(text) || with_parsed(text, compiled).flatten().is_some_and(|it| it == text)
}

/// Whether a field of a t-string can be written as `text`, which must be the same code as
/// `written`.
pub(crate) fn are_same_code(text: &str, written: &str) -> bool {
    let is_same = |template: &Expr, code: &Expr| {
        let mut parts = template.as_t_string_expr().into_iter().flat_map(|it| it.value.elements());
        let field =
            parts.next().and_then(|it| it.as_interpolation()).filter(|_| parts.next().is_none());
        field.is_some_and(|it| {
            it.debug_text.is_none()
                && it.conversion.is_none()
                && it.format_spec.is_none()
                && ComparableExpr::from(&*it.expression) == ComparableExpr::from(code)
        })
    };
    let (template, code) = (format!("t\"{{ {text}}}\""), format!("({written})"));
    with_parsed(&template, |template| with_parsed(&code, |code| is_same(template, code)))
        == Some(Some(true))
}
