//! Learning the outcomes of conditions, and asking what they leave open.

use smallvec::SmallVec;

use super::solver::{self, Literal};
use super::term::{Head, Term};
use super::{Conflict, Machine, Outcome, orders};

/// Up to this many facts about a value, a conflict is traced to just those that cause it.
const MAX_MINIMISED: usize = 24;

impl Machine<'_, '_, '_> {
    fn admits(&self, subject: Term, extra: Literal) -> bool {
        let literals: SmallVec<[_; 8]> = self.state.facts_about(subject).chain([extra]).collect();
        self.exert(literals.len());
        let is_admitted = match subject {
            Term::VERSIONS => {
                return solver::admits_versions(
                    self.terms,
                    self.context.resolver.versions,
                    &literals,
                );
            }
            Term::RELATIONS => true,
            _ => solver::admits(self.terms, subject, &literals),
        };
        let is_related =
            subject == Term::RELATIONS || self.state.facts_about(Term::RELATIONS).next().is_some();
        is_admitted
            && (!is_related
                || orders::admits(self.terms, &self.state, extra, &|effort| self.exert(effort)))
    }

    fn literal(&self, condition: Term, holds: bool) -> Literal {
        match self.terms.head(condition) {
            Head::Not => (self.terms.arguments(condition)[0], !holds),
            _ => (condition, holds),
        }
    }

    /// Whether the facts so far leave a condition only this outcome.
    pub(super) fn entails(&self, condition: Term, holds: bool) -> bool {
        let (condition, holds) = self.literal(condition, holds);
        let subject = solver::subject(self.terms, condition);
        let mut parts = self.terms.arguments(condition).iter();
        match condition.as_bool().or(self.state.facts.get((subject, condition))) {
            Some(known) => known == holds,
            None if subject != Term::CLAUSES => !self.admits(subject, (condition, !holds)),
            None if holds => parts.all(|&part| self.entails(part, true)),
            None => parts.any(|&part| self.entails(part, false)),
        }
    }

    /// Learns the outcome of a condition.
    pub(super) fn assume(&mut self, condition: Term, holds: bool) -> Outcome {
        let (condition, holds) = self.literal(condition, holds);
        if let Some(known) = condition.as_bool() {
            return if known == holds { Ok(()) } else { Err(Conflict) };
        }
        let subject = solver::subject(self.terms, condition);
        if subject == Term::CLAUSES {
            let parts = self.terms.copied_arguments(condition);
            return if holds {
                parts.into_iter().try_for_each(|it| self.assume(it, true))
            } else {
                self.refute(condition)
            };
        }
        let known = self.state.facts.get((subject, condition));
        if !known.map_or_else(|| self.admits(subject, (condition, holds)), |known| known == holds) {
            self.blame(subject, (condition, holds));
            return Err(Conflict);
        }
        self.learn(subject, condition, holds);
        let is_about_it =
            |it: &Literal| self.terms.weight(subject) == 0 || self.terms.contains(it.0, subject);
        let clauses: SmallVec<[_; 4]> = self
            .state
            .facts_about(Term::CLAUSES)
            .take_while(|_| known.is_none())
            .filter(is_about_it)
            .collect();
        clauses.into_iter().try_for_each(|(clause, _)| {
            match self.state.facts.remove((Term::CLAUSES, clause)) {
                Some(_) => self.refute(clause),
                None => Ok(()),
            }
        })
    }

    fn learn(&mut self, subject: Term, condition: Term, holds: bool) {
        self.state.facts.insert((subject, condition), holds);
        if let Some(record) = &mut self.record {
            // The first and the latest are enough for a slice that teaches it.
            let teachers = record.teachers.entry(condition).or_default();
            teachers.truncate(1);
            teachers.push(self.inst);
        }
    }

    /// Learns that not all of some conditions hold. Once only one is open, that one is false.
    fn refute(&mut self, all: Term) -> Outcome {
        let mut open = self.terms.copied_arguments(all);
        self.exert(open.len());
        if open.iter().any(|&part| self.entails(part, false)) {
            return Ok(());
        }
        open.retain(|&mut part| !self.entails(part, true));
        let outcome = match open[..] {
            [] => Err(Conflict),
            [only] => self.assume(only, false),
            _ => Ok(()),
        };
        let rest = self.all(&open);
        if open.len() > 1 {
            self.state.facts.insert((Term::CLAUSES, rest), false);
        }
        self.inherit_teachers(all, rest, outcome.is_err());
        outcome
    }

    /// What is left of a clause was taught by all that taught the clause and decided its parts.
    fn inherit_teachers(&mut self, clause: Term, rest: Term, is_conflict: bool) {
        let rest = self.literal(rest, true).0;
        let Some(record) = &mut self.record else { return };
        let mut teachers = record.teachers.get(&clause).cloned().unwrap_or_default();
        teachers.push(self.inst);
        let mut pending = self.terms.copied_arguments(clause);
        while let Some(part) = pending.pop() {
            match self.terms.head(part) {
                Head::All | Head::Not => pending.extend_from_slice(self.terms.arguments(part)),
                _ => {
                    let facts = self.state.facts_about(solver::subject(self.terms, part));
                    teachers.extend(
                        facts.filter_map(|fact| record.teachers.get(&fact.0)).flatten().copied(),
                    );
                }
            }
        }
        teachers.sort_unstable();
        teachers.dedup();
        record.blamed.extend(teachers.iter().filter(|_| is_conflict));
        if rest != clause || !record.teachers.contains_key(&rest) {
            record.teachers.insert(rest, teachers);
        }
    }

    /// Notes which instructions taught the facts that contradict a literal.
    fn blame(&mut self, subject: Term, literal: Literal) {
        let Some(record) = &mut self.record else { return };
        let mut core: Vec<_> = self.state.facts_about(subject).collect();
        let with = |core: &[Literal]| [core, &[literal]].concat();
        if core.iter().any(|fact| fact.0 == literal.0) {
            core.retain(|fact| fact.0 == literal.0);
        } else if subject == Term::RELATIONS
            || (subject != Term::VERSIONS && solver::admits(self.terms, subject, &with(&core)))
        {
            core = orders::related_facts(self.terms, &self.state, literal).into_vec();
        } else if core.len() <= MAX_MINIMISED && subject != Term::VERSIONS {
            for index in (0..core.len()).rev() {
                let mut without = core.clone();
                without[index] = literal;
                if !solver::admits(self.terms, subject, &without) {
                    core.remove(index);
                }
            }
        }
        record.blamed.extend(core.iter().filter_map(|fact| record.teachers.get(&fact.0)).flatten());
    }

    /// A value that a test has left open, if the subject is known to be one of a few.
    pub(super) fn leftover(&mut self, condition: Term) -> Option<Term> {
        let subject = solver::subject(self.terms, self.literal(condition, true).0);
        // That a test is true or false says nothing of the cases that its author had in mind.
        if *self.terms.head(self.literal(condition, true).0) == Head::Truth {
            return None;
        }
        let is_closed = |&(fact, holds): &Literal| {
            holds
                && matches!(self.terms.head(fact), Head::In | Head::OneOf)
                && self.terms.arguments(fact)[0] == subject
        };
        let (closed, _) = self.state.facts_about(subject).find(is_closed)?;
        let members = self.items(self.terms.arguments(closed)[1])?;
        let facts: SmallVec<[_; 8]> = self.state.facts_about(subject).collect();
        members.into_iter().find(|&member| solver::is_met_by(self.terms, member, &facts))
    }
}
