//! Bounds the depth of a text's syntax tree before it is parsed.
//!
//! Parts of Ruff's parser, its semantic checks and the tree's destructor recurse without growing
//! the stack, so they need enough of it from the start.

use ruff_python_ast::token::TokenKind;
use ruff_python_parser::{Mode, lexer};
use ruff_text_size::TextSize;

use crate::error::Fault;
use crate::{limits, stack};

/// The stack for a level that an operator or one bracket of a pair stands for.
const STACK_PER_MARK: usize = 2 << 10;
/// The length of `not `, the shortest level that has no punctuation.
const SHORTEST_WORD: usize = 4;
const STACK_PER_WORD: usize = 1 << 10;

/// Applies the limits on nesting, and gives the bytes of stack that are enough for the text.
pub(crate) fn stack_needed(text: &str) -> Result<usize, Fault> {
    // Most files have too little punctuation to break a limit, which saves lexing them twice.
    let (marks, words) = (count_punctuation(text), text.len() / SHORTEST_WORD);
    let braces = memchr::memchr_iter(b'{', text.as_bytes()).count();
    let rough = marks * STACK_PER_MARK + words * STACK_PER_WORD;
    if marks + words <= limits::NESTING
        && braces < limits::NESTED_STRINGS
        && stack::can_spare(rough)
    {
        return Ok(rough);
    }
    // Each block is indented further than the one around it.
    let blocks = (2 * text.len()).isqrt();
    match measure(text) {
        Ok(Some(levels)) => Ok((levels + blocks) * 2 * STACK_PER_MARK),
        Ok(None) => {
            let message = format!("the file has more than {} tokens", limits::TOKENS);
            Err(Fault::limit(TextSize::default(), message))
        }
        Err(message) => Err(Fault::limit(first_offending_line(text), message)),
    }
}

/// Written so that the compiler turns it into vector instructions.
fn count_punctuation(text: &str) -> usize {
    let is_mark = |byte| matches!(byte, b'!'..=b'/' | b':'..=b'@' | b'['..=b'^' | b'{'..=b'~');
    let count = |chunk: &[u8]| chunk.iter().fold(0, |sum, &byte| sum + u8::from(is_mark(byte)));
    text.as_bytes().chunks(128).map(|chunk| usize::from(count(chunk))).sum()
}

/// The depth of the deepest statement unless there are too many tokens, or the limit on nesting
/// that is broken.
fn measure(text: &str) -> Result<Option<usize>, String> {
    let mut lexer = lexer::lex(text, Mode::Module);
    let mut gauge = Gauge::default();
    for _ in 0..=limits::TOKENS {
        match lexer.next_token() {
            TokenKind::EndOfFile => return Ok(Some(gauge.deepest)),
            kind => gauge.add(kind),
        }
        if gauge.deepest > limits::NESTING {
            return Err(format!("the statement is more than {} levels deep", limits::NESTING));
        }
        if gauge.strings > limits::NESTED_STRINGS {
            return Err(format!("more than {} strings are nested", limits::NESTED_STRINGS));
        }
    }
    Ok(None)
}

/// The lexer does not tell positions, but a prefix of the text fails only if it holds the culprit.
fn first_offending_line(text: &str) -> TextSize {
    let line_ends: Vec<usize> = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
    let good_lines = line_ends.partition_point(|&end| measure(&text[..end]).is_ok());
    TextSize::of(&text[..good_lines.checked_sub(1).map_or(0, |line| line_ends[line] + 1)])
}

/// Measures nesting, as [`limits::NESTING`] defines it, from a stream of tokens.
#[derive(Default)]
struct Gauge {
    enclosing: Vec<Bracket>,
    current: Bracket,
    deepest: usize,
    /// The f-strings and t-strings that are open.
    strings: usize,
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
    fn add(&mut self, kind: TokenKind) {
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
            T::FStringStart | T::TStringStart => self.strings += 1,
            T::FStringEnd | T::TStringEnd => self.strings = self.strings.saturating_sub(1),
            _ => return,
        }
        let here = &mut self.current;
        here.depth = here.depth.max(here.tails + here.chain + here.operand);
        self.deepest = self.deepest.max(here.base + here.depth);
    }
}
