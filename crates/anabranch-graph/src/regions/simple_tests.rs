//! Spells compound tests out as `If`s, for a target that cannot short-circuit or that has no
//! statements inside expressions.

use super::tree::{Flag, Language, Purpose, Region, Sequence, Test, Tree};
use super::with_stack;

impl<L: Language> Tree<L> {
    /// Rewrites each test that `is_refused` picks. Afterwards an `If` tests one condition or one
    /// flag. A `While` does too, or the opposite of that, perhaps [after](Test::After) some code.
    pub fn spell_out_tests(&mut self, is_refused: &impl Fn(&Test<L>) -> bool) {
        let mut body = std::mem::take(&mut self.body);
        self.spell_out(&mut body, is_refused);
        self.body = body;
    }

    fn spell_out(&mut self, sequence: &mut Sequence<L>, is_refused: &impl Fn(&Test<L>) -> bool) {
        let mut regions = sequence.take();
        regions.reverse();
        // What a test becomes is read in turn, since the code in it may hold further tests.
        while let Some(mut region) = regions.pop() {
            match &mut region {
                Region::If(it) if !is_simple(&it.test) && is_refused(&it.test) => {
                    let test = std::mem::replace(&mut it.test, Test::All(Vec::new()));
                    let (then, orelse) = (it.then.take(), it.orelse.take());
                    let start = regions.len();
                    self.choose(test, then, orelse, &mut regions);
                    regions[start..].reverse();
                    continue;
                }
                Region::While(it) => {
                    if let Some(test) = it.test.take_if(|test| is_refused(test)) {
                        let mut header = Sequence::default();
                        let test = self.decide(test, &mut header);
                        with_stack(|| self.spell_out(&mut header, is_refused));
                        it.test = Some(test.after(header.take()));
                    }
                }
                _ => {}
            }
            region.sequences_mut().for_each(|part| with_stack(|| self.spell_out(part, is_refused)));
            sequence.push(region);
        }
    }

    /// Writes an `If` on any test.
    fn choose(
        &mut self,
        test: Test<L>,
        then: Vec<Region<L>>,
        orelse: Vec<Region<L>>,
        out: &mut Vec<Region<L>>,
    ) {
        match test {
            Test::Not(inner) => self.choose(*inner, orelse, then, out),
            Test::After(mut code, inner) => {
                out.append(&mut code);
                self.choose(*inner, then, orelse, out);
            }
            // With one arm, a short chain needs no flag.
            Test::All(parts) if orelse.is_empty() && parts.len() <= 4 => {
                let nest = |inner, part| vec![Region::choice(part, inner, Vec::new())];
                out.extend(parts.into_iter().rev().fold(then, nest));
            }
            Test::Any(parts) if then.is_empty() && parts.len() <= 4 => {
                let nest = |inner, part| vec![Region::choice(part, Vec::new(), inner)];
                out.extend(parts.into_iter().rev().fold(orelse, nest));
            }
            test => {
                let test = self.decide(test, out);
                out.push(Region::choice(test, then, orelse));
            }
        }
    }

    /// Writes the code of a test, and gives the simple one, or its opposite, that is left.
    fn decide(&mut self, test: Test<L>, out: &mut Vec<Region<L>>) -> Test<L> {
        match test {
            Test::Not(inner) => self.decide(*inner, out).negated(),
            Test::After(mut code, inner) => {
                out.append(&mut code);
                self.decide(*inner, out)
            }
            test if is_simple(&test) => test,
            test => {
                let flag = self.add_flag(Purpose::Condition, true);
                record(test, flag, 1, out);
                Test::Flag(flag, 1)
            }
        }
    }
}

fn is_simple<L: Language>(test: &Test<L>) -> bool {
    matches!(test, Test::Condition(_) | Test::Flag(..))
}

/// Writes code that sets the flag to `holds` if the test does, and to the other value if not.
fn record<L: Language>(test: Test<L>, flag: Flag, holds: u32, out: &mut Vec<Region<L>>) {
    let recording = |test| {
        let mut code = Vec::new();
        record(test, flag, holds, &mut code);
        code
    };
    let undecided = if matches!(test, Test::All(_)) { holds } else { 1 - holds };
    match test {
        Test::Not(inner) => record(*inner, flag, 1 - holds, out),
        Test::After(mut code, inner) => {
            out.append(&mut code);
            record(*inner, flag, holds, out);
        }
        Test::All(parts) | Test::Any(parts) => {
            let mut parts = parts.into_iter();
            out.extend(parts.next().map(recording).unwrap_or_default());
            let further =
                |part| Region::choice(Test::Flag(flag, undecided), recording(part), Vec::new());
            out.extend(parts.map(further));
        }
        Test::Choice(parts) => {
            let [test, then, orelse] = *parts;
            out.push(Region::choice(test, recording(then), recording(orelse)));
        }
        simple => {
            let set = |value| vec![Region::Set(flag, value)];
            out.push(Region::choice(simple, set(holds), set(1 - holds)));
        }
    }
}
