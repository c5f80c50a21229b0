//! Reads one module's part of the table into a summary. A fault in the table is a panic.

use std::sync::{Arc, OnceLock};

use anabranch_ir::{Constant, FunctionKind, ParameterKind};

use crate::flow::ScopeId;
use crate::flow::patterns::Resizing;
use crate::summaries::model::{Behaviour, Head, Outcome, Parameter, Parts, Summary};
use crate::summaries::object::Wrapping;
use crate::summaries::{Expr, Trait};

struct Scopes(Vec<(Head, Behaviour)>);

pub(super) fn summary(sections: [&str; 2]) -> Summary {
    let mut scopes = Scopes(Vec::new());
    scopes.add(FunctionKind::Module, None, "");
    for section in sections {
        let (traits, lines) = section.split_once('\n').unwrap_or_default();
        traits.split_ascii_whitespace().for_each(|word| scopes.apply(ScopeId::TOP, word));
        let mut class = ScopeId::TOP;
        for line in lines.lines().filter(|line| !line.is_empty() && !line.starts_with(['#', '*'])) {
            match line.strip_prefix("class ") {
                Some(rest) => class = scopes.class(rest),
                None => {
                    scopes.members(if line.starts_with(' ') { class } else { ScopeId::TOP }, line)
                }
            }
        }
    }
    let parts = scopes.0.into_iter().map(|(head, behaviour)| Parts {
        head: Arc::new(head).into(),
        behaviour: Arc::new(behaviour).into(),
        attributes: OnceLock::new(),
    });
    Summary { scopes: parts.collect(), facts: OnceLock::new() }
}

impl Scopes {
    fn add(&mut self, kind: FunctionKind, parent: Option<ScopeId>, name: &str) -> ScopeId {
        let scope = ScopeId(self.0.len() as u32);
        let class = parent.filter(|&parent| parent != ScopeId::TOP);
        let qualname = class.map_or_else(
            || name.into(),
            |it| format!("{}.{name}", self.0[it.index()].0.qualname).into(),
        );
        self.0.push((
            Head { qualname, kind, parent, class, ..Head::default() },
            Behaviour::unknown(),
        ));
        let value =
            if kind == FunctionKind::Class { Expr::Class(scope) } else { Expr::Function(scope) };
        parent.into_iter().for_each(|parent| self.define(parent, name, value.clone()));
        scope
    }

    fn define(&mut self, owner: ScopeId, name: &str, value: Expr) {
        self.0[owner.index()].0.names.insert(name.into(), value);
    }

    /// `NAMES… (BASES…) TRAITS…`
    fn class(&mut self, line: &str) -> ScopeId {
        let (names, rest) = line.split_once('(').unwrap_or((line, ")"));
        let (bases, traits) = rest.split_once(')').expect("the bases are closed");
        let mut class = ScopeId::TOP;
        for name in names.split_ascii_whitespace() {
            class = match self.0[0].0.names.get(name) {
                Some(&Expr::Class(known)) => known,
                _ => self.add(FunctionKind::Class, Some(ScopeId::TOP), name),
            };
            self.0[class.index()].0.bases.extend(bases.split_ascii_whitespace().map(Expr::dotted));
            traits.split_ascii_whitespace().for_each(|word| self.apply(class, word));
        }
        class
    }

    fn members(&mut self, owner: ScopeId, line: &str) {
        let words: Vec<_> = line.split_ascii_whitespace().collect();
        let at = words
            .iter()
            .position(|&it| matches!(it, "->" | "=" | ":" | "from"))
            .expect("a line has a verb");
        let (names, verb, value, flags) =
            (&words[..at], words[at], words[at + 1], &words[at + 2..]);
        match verb {
            "from" => self.0[0].0.star_imports.push(Expr::Import(0, value.into())),
            "=" => names.iter().for_each(|name| self.define(owner, name, literal(value))),
            ":" => {
                names.iter().for_each(|name| self.define(owner, name, Expr::Declared(value.into())))
            }
            _ => names.iter().for_each(|name| self.function(owner, name, value, flags)),
        }
    }

    fn function(&mut self, owner: ScopeId, name: &str, result: &str, flags: &[&str]) {
        let scope = self.add(FunctionKind::Function, Some(owner), name);
        let (head, behaviour) = &mut self.0[scope.index()];
        let parameter = Parameter {
            name: "".into(),
            kind: ParameterKind::PositionalOnly,
            default: None,
            label: None,
        };
        head.parameters = vec![parameter; 2];
        behaviour.effects.raised.push(Expr::Unknown);
        behaviour.outcomes = match result {
            "never" => Vec::new(),
            "?" => vec![Outcome::of(Expr::Unknown)],
            "first" => vec![Outcome::of(Expr::Parameter(0))],
            "second" => vec![Outcome::of(Expr::Parameter(1))],
            "None" | "True" | "False" => vec![Outcome::of(literal(result))],
            _ => vec![Outcome::of(
                result.strip_prefix('=').map_or_else(|| Expr::Declared(result.into()), literal),
            )],
        };
        flags.iter().for_each(|word| self.apply(scope, word));
    }

    fn apply(&mut self, scope: ScopeId, word: &str) {
        let (head, Behaviour { effects, .. }) = &mut self.0[scope.index()];
        let (word, value) = word.split_once('=').unwrap_or((word, ""));
        let resizing = match word {
            "adds" => Some(Resizing::Adds),
            "extends" => Some(Resizing::Extends),
            "removes" => Some(Resizing::Removes),
            "changes" => Some(Resizing::Changes),
            _ => None,
        };
        effects.resized.extend(resizing.map(|how| (Expr::Parameter(0), how)));
        effects.is_opaque &= resizing.is_none() && !matches!(word, "reads" | "pure" | "makes");
        let it = match word {
            "pure" => Trait::Pure,
            "varies" => Trait::Varies,
            "consumes" => Trait::Consumes,
            "expects" => Trait::Expects,
            "stack" => Trait::Stack,
            "sized" => Trait::Sized,
            "immutable" => Trait::Immutable,
            "everywhere" => Trait::Everywhere,
            "raises" => {
                return effects.raised = value.split_terminator(',').map(Expr::dotted).collect();
            }
            "makes" => return head.traits.wrapping = Some(wrapping(value)),
            _ => return assert!(resizing.is_some() || word == "reads", "unknown flag `{word}`"),
        };
        head.traits.set(it, true);
    }
}

fn literal(word: &str) -> Expr {
    match word {
        "None" => Expr::Constant(Constant::None),
        "True" | "False" => Expr::Constant(Constant::Bool(word == "True")),
        _ => Expr::dotted(word),
    }
}

fn wrapping(word: &str) -> Wrapping {
    match word {
        "same" => Wrapping::Plain,
        "static" => Wrapping::Static,
        "class" => Wrapping::Class,
        "property" => Wrapping::Property,
        "manager" => Wrapping::Manager,
        "cached" => Wrapping::Cached,
        _ => panic!("unknown wrapping `{word}`"),
    }
}
