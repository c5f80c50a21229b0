//! `anabranch explain`

use anabranch_check::Rule;

use super::failure::{Failure, Status};
use super::one_of;
use super::output::Stdout;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The rule. Without one, every rule is listed
    #[arg(value_parser = one_of(Rule::ALL, Rule::name))]
    rule: Option<Rule>,
}

pub(super) fn run(arguments: &Arguments) -> Result<Status, Failure> {
    let remark = |rule: Rule| if rule.is_default() { "" } else { " (off by default)" };
    let mut stdout = Stdout::new();
    if let Some(rule) = arguments.rule {
        stdout.write(format_args!("# {rule}{}\n\n{}\n", remark(rule), rule.explanation().trim()));
    } else {
        for &rule in Rule::ALL {
            stdout.write(format_args!("{rule:25}{}{}\n", summary(rule), remark(rule)));
        }
    }
    stdout.finish()?;
    Ok(Status::Clean)
}

pub(super) fn summary(rule: Rule) -> &'static str {
    rule.explanation().trim().lines().next().unwrap_or_default()
}
