//! Text to Ruff's syntax tree, within the limits.

use anabranch_ir::PythonVersion;
use ruff_python_ast::token::{Token, TokenKind};
use ruff_python_ast::{Mod, Stmt};
use ruff_python_parser::{Mode, ParseOptions, Parsed, lexer, parse_unchecked};
use ruff_text_size::{Ranged, TextRange, TextSize};

use crate::dialect::Dialect;
use crate::error::Fault;
use crate::limits;
use crate::stack::Stack;

/// The parser takes memory in proportion to the nesting, so a longer text is measured first.
const UNMEASURED_BYTES: usize = 256 << 10;
/// A statement of fewer tokens is simply taken to be as deep as it is long.
const UNMEASURED_TOKENS: usize = 256;

/// A module that parsed without error.
pub(crate) struct Tree {
    parsed: Option<Parsed<Mod>>,
    pub(crate) stack: Stack,
}

impl Tree {
    /// Parses `text`. With a `version`, syntax that it lacks is an error.
    pub(crate) fn parse(text: &str, version: Option<PythonVersion>) -> Result<Self, Fault> {
        if let Some(at) = memchr::memchr(0, text.as_bytes()) {
            let at = TextSize::of(&text[..at]);
            return Err(Fault::syntax(at, "source code cannot contain null bytes"));
        }
        if text.len() > UNMEASURED_BYTES {
            refuse_deep_text(text)?;
        }
        let target = Dialect::ruff(version.unwrap_or_default());
        let options = ParseOptions::from(Mode::Module).with_target_version(target);
        let parsed = Stack::PLAIN.ensure(|| parse_unchecked(text, options));

        let first_error = parsed.errors().iter().min_by_key(|error| error.location.start());
        let depth = match first_error {
            Some(error) => Err(Fault::syntax(error.location.start(), &error.error)),
            None => match parsed.unsupported_syntax_errors().first() {
                Some(error) if version.is_some() => Err(Fault::syntax(error.start(), error)),
                _ => depth_bound(parsed.tokens()),
            },
        };
        // Error recovery can build a tree of any shape, but each level takes a token.
        let levels = *depth.as_ref().unwrap_or(&parsed.tokens().len().min(4 * limits::NESTING));
        let tree = Self { parsed: Some(parsed), stack: Stack::for_depth(levels) };
        depth.map(|_| tree)
    }

    pub(crate) fn body(&self) -> &[Stmt] {
        match self.parsed.as_ref().map(Parsed::syntax) {
            Some(Mod::Module(module)) => &module.body,
            _ => &[],
        }
    }

    pub(crate) fn comments(&self) -> impl Iterator<Item = TextRange> {
        let tokens = self.parsed.iter().flat_map(|parsed| parsed.tokens().iter());
        tokens.filter(|token| token.kind() == TokenKind::Comment).map(Ranged::range)
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        let parsed = self.parsed.take();
        self.stack.ensure(|| drop(parsed));
    }
}

fn too_deep(at: TextSize) -> Fault {
    Fault::limit(at, format!("the statement is nested more than {} levels deep", limits::NESTING))
}

/// A bound on the depth of the tree that was parsed from `tokens`.
fn depth_bound(tokens: &[Token]) -> Result<usize, Fault> {
    let (mut blocks, mut deepest) = (0_usize, 0);
    for line in tokens.split(|token| token.kind() == TokenKind::Newline) {
        for token in line {
            match token.kind() {
                TokenKind::Indent => blocks += 1,
                TokenKind::Dedent => blocks = blocks.saturating_sub(1),
                TokenKind::Comment | TokenKind::NonLogicalNewline => {}
                _ => break,
            }
        }
        let mut depth = line.len();
        if depth > UNMEASURED_TOKENS {
            let mut gauge = Gauge::default();
            if let Some(token) = line.iter().find(|token| !gauge.accepts(token.kind())) {
                return Err(too_deep(token.start()));
            }
            // A level can hold a few nodes that the gauge does not count: `or`, `and`, `<`.
            depth = depth.min(4 * gauge.deepest + 8);
        }
        deepest = deepest.max(blocks + depth);
    }
    Ok(deepest)
}

/// Applies the nesting limit without parsing.
fn refuse_deep_text(text: &str) -> Result<(), Fault> {
    // The lexer does not tell positions, but a prefix of the text fails if and only if it holds
    // the offending token.
    let is_too_deep = |end: usize| {
        let mut lexer = lexer::lex(&text[..text.floor_char_boundary(end)], Mode::Module);
        let mut gauge = Gauge::default();
        std::iter::repeat_with(|| lexer.next_token())
            .take_while(|&kind| kind != TokenKind::EndOfFile)
            .any(|kind| !gauge.accepts(kind))
    };
    if !is_too_deep(text.len()) {
        return Ok(());
    }
    let line_ends: Vec<usize> = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
    let good_lines = line_ends.partition_point(|&end| !is_too_deep(end));
    let start = good_lines.checked_sub(1).map_or(0, |line| line_ends[line] + 1);
    Err(too_deep(TextSize::of(&text[..start])))
}

/// Measures nesting, as [`limits::NESTING`] defines it, from a stream of tokens.
#[derive(Default)]
struct Gauge {
    enclosing: Vec<Bracket>,
    current: Bracket,
    deepest: usize,
}

/// What has been seen between one pair of brackets.
#[derive(Default)]
struct Bracket {
    /// The levels that are open outside it.
    base: usize,
    /// `lambda` and `else` in this item, each of which holds all that follows.
    tails: usize,
    /// Lambdas whose parameters are being read, where a comma does not end the item.
    lambda_heads: usize,
    /// Operators in the chain that is being read.
    chain: usize,
    /// The depth of that chain's deepest bracketed operand.
    operand: usize,
    /// The depth of the deepest item.
    depth: usize,
}

impl Gauge {
    fn accepts(&mut self, kind: TokenKind) -> bool {
        use TokenKind as T;
        let here = &mut self.current;
        match kind {
            T::Lpar | T::Lsqb | T::Lbrace => {
                here.chain += 1;
                let base = here.base + here.tails + here.chain;
                self.enclosing
                    .push(std::mem::replace(here, Bracket { base, ..Bracket::default() }));
            }
            T::Rpar | T::Rsqb | T::Rbrace => {
                if let Some(outer) = self.enclosing.pop() {
                    let inner = std::mem::replace(here, outer);
                    here.operand = here.operand.max(inner.depth);
                }
            }
            T::Newline => *here = Bracket { base: here.base, ..Bracket::default() },
            T::Comma | T::Semi | T::For if here.lambda_heads == 0 => {
                (here.tails, here.chain, here.operand) = (0, 0, 0);
            }
            T::Comma | T::Or | T::And | T::If | T::Equal => (here.chain, here.operand) = (0, 0),
            T::Lambda => {
                here.tails += 1;
                here.lambda_heads += 1;
            }
            T::Colon => here.lambda_heads = here.lambda_heads.saturating_sub(1),
            T::Else | T::Yield | T::ColonEqual => here.tails += 1,
            T::Plus | T::Minus | T::Star | T::Slash | T::DoubleSlash | T::Percent | T::At => {
                here.chain += 1;
            }
            T::Vbar | T::Amper | T::CircumFlex | T::LeftShift | T::RightShift => here.chain += 1,
            T::DoubleStar | T::Tilde | T::Not | T::Await | T::Dot => here.chain += 1,
            _ => return true,
        }
        let here = &mut self.current;
        here.depth = here.depth.max(here.tails + here.chain + here.operand);
        self.deepest = self.deepest.max(here.base + here.depth);
        self.deepest <= limits::NESTING
    }
}
