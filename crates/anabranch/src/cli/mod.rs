//! The command line. Each command is one module, with its arguments and a `run`.

mod batch;
mod cfg;
mod check;
mod decompile;
mod explain;
mod explore;
mod failure;
mod flow;
mod internal_error;
mod ir;
mod output;
mod server;
mod target;
mod verify;

use std::ffi::OsString;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{CommandFactory, Parser, Subcommand};

use failure::{Failure, Status};

/// The control flow and data flow of Python: find unbound variables, print the IR, draw graphs.
#[derive(Parser)]
#[command(
    name = "anabranch",
    bin_name = "anabranch",
    version,
    after_help = "Exit status: 0 clean, 1 findings or failures, 2 could not do all that was asked."
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Report bugs and dead code, each with the path that causes it
    Check(Box<check::Arguments>),
    /// Serve the findings to an editor, by the Language Server Protocol on standard input and
    /// output
    Server(server::Arguments),
    /// Describe a rule, with an example and its fix
    Explain(explain::Arguments),
    /// Print the intermediate representation
    Ir(ir::Arguments),
    /// Print the source with the facts of a data-flow analysis beside it
    Flow(flow::Arguments),
    /// Draw the control-flow graph as SVG, DOT, Mermaid or JSON
    Cfg(cfg::Arguments),
    /// Write one HTML page with source, IR, graphs and findings side by side
    Explore(explore::Arguments),
    /// Print the source of a .pyc file or of one function, or write that of a folder
    Decompile(decompile::Arguments),
    /// Lift every function, and check its IR after each pass
    Verify(verify::Arguments),
    /// Print a shell's completion script
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

/// The last arguments of this process, after a program's name, with the wildcards that Windows
/// leaves to programs expanded. Any other list is given back as it is.
pub fn expand_wildcards(mut arguments: Vec<OsString>) -> Vec<OsString> {
    let own: Vec<_> = std::env::args_os().collect();
    if let Some(rest) = arguments.get(1..).filter(|it| own.ends_with(it)) {
        let skipped = own.len() - rest.len();
        arguments.splice(1.., wild::args_os().skip(skipped));
    }
    arguments
}

/// Runs the command line, whose first word is the program's name, and gives the exit status.
pub fn run(arguments: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> u8 {
    let command = match Arguments::try_parse_from(arguments) {
        Ok(arguments) => arguments.command,
        Err(usage) => {
            // There is nowhere left to report a failure to print this.
            let _ = usage.print();
            return if usage.use_stderr() { Status::Incomplete } else { Status::Clean } as u8;
        }
    };
    internal_error::install_hook();
    let outcome = internal_error::contain(None, || match command {
        Command::Check(arguments) => check::run(&arguments),
        Command::Server(_) => server::run(),
        Command::Explain(arguments) => explain::run(&arguments),
        Command::Ir(arguments) => ir::run(&arguments),
        Command::Flow(arguments) => flow::run(&arguments),
        Command::Cfg(arguments) => cfg::run(&arguments),
        Command::Explore(arguments) => explore::run(&arguments),
        Command::Decompile(arguments) => decompile::run(&arguments),
        Command::Verify(arguments) => verify::run(&arguments),
        Command::Completions { shell } => print_completions(shell),
    });
    outcome.unwrap_or_else(|failure| failure.report()) as u8
}

fn print_completions(shell: clap_complete::Shell) -> Result<Status, Failure> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "anabranch", &mut script);
    output::print(String::from_utf8_lossy(&script))?;
    Ok(Status::Clean)
}

/// Parses an argument that is one of the words of an enum, and lists them in the help.
fn one_of<T>(all: &'static [T], word: fn(T) -> &'static str) -> impl TypedValueParser<Value = T>
where
    T: Copy + Send + Sync + std::str::FromStr<Err: std::error::Error + Send + Sync>,
{
    PossibleValuesParser::new(all.iter().copied().map(word)).try_map(|word| word.parse())
}
