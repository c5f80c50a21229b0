//! `anabranch cfg`

use std::path::PathBuf;

use anabranch_bytecode::offsets;
use anabranch_ir::Function;
use anabranch_ir::analysis::NamedAnalysis;
use anabranch_ir::passes::Pipeline;
use anabranch_render::{Error, Format, Options, Picture, Source, View, render};

use super::failure::{Failure, Status};
use super::target::{Target, TargetArguments};
use super::{one_of, output};

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    target: TargetArguments,
    /// How to write the graph [default: what the output's extension says, or else svg]
    #[arg(long, value_parser = one_of(Format::ALL, Format::word))]
    format: Option<Format>,
    /// Write to this file, and not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Run these passes first, such as cleanup,ssa
    #[arg(long, value_name = "A,B")]
    passes: Option<Pipeline>,
    /// What to draw [default: source, or ir for a file that has none]
    #[arg(long, value_parser = one_of(View::ALL, View::word))]
    view: Option<View>,
    /// Write on each box what this analysis finds on entry to it
    #[arg(long, value_name = "NAME", value_parser = one_of(NamedAnalysis::ALL, NamedAnalysis::word))]
    overlay: Option<NamedAnalysis>,
    /// Leave out exception edges, and the code that only they reach
    #[arg(long)]
    no_exceptions: bool,
}

pub(super) fn run(arguments: &Arguments) -> Result<Status, Failure> {
    let format = match (arguments.format, &arguments.output) {
        (Some(format), _) => format,
        (None, Some(path)) => Format::of_path(path)?,
        (None, None) => Format::Svg,
    };
    let mut target = arguments.target.load()?;
    target.refuse_as_output(arguments.output.as_deref())?;
    target.transform(arguments.passes.as_ref())?;
    let functions = target.functions()?;
    let all = match arguments.view {
        Some(View::Bytecode) => bytecode_pictures(&target, &functions, arguments)?,
        _ => pictures(&target, &functions, arguments)?,
    };

    // One function that is too large does not cost the others their pictures.
    let mut status = Status::Clean;
    let mut drawable = Vec::with_capacity(all.len());
    for picture in all {
        match (format == Format::Svg).then(|| picture.check_size()) {
            Some(Err(error)) => {
                let cause = format!("`{}`: {error}", picture.name());
                status = Failure::in_file(&target.input.path, cause).report();
            }
            _ => drawable.push(picture),
        }
    }
    if !drawable.is_empty() {
        let text = render(&drawable, format)?;
        match &arguments.output {
            Some(path) => output::write_file(path, text.as_bytes())?,
            None => output::print(text)?,
        }
    }
    Ok(status)
}

fn pictures(
    target: &Target,
    functions: &[&Function],
    arguments: &Arguments,
) -> Result<Vec<Picture>, Failure> {
    let source = target.source.as_deref().map(Source::new);
    let mut options = Options::default();
    options.source = source.as_ref();
    options.view = arguments.view;
    options.overlay = arguments.overlay;
    options.exceptions = !arguments.no_exceptions;
    let pictures = functions.iter().map(|function| Picture::of_function(function, &options));
    pictures.collect::<Result<_, _>>().map_err(|error| Failure::in_file(&target.input.path, error))
}

fn bytecode_pictures(
    target: &Target,
    functions: &[&Function],
    arguments: &Arguments,
) -> Result<Vec<Picture>, Failure> {
    let path = &target.input.path;
    if !target.input.is_bytecode() {
        return Err(Failure::in_file(path, Error::NoBytecode));
    }
    if arguments.passes.is_some() || arguments.overlay.is_some() {
        return Err(Error::BytecodeHasNoIr.into());
    }
    let mut codes =
        offsets::from_pyc(&target.input.bytes).map_err(|e| Failure::in_file(path, e))?;
    if target.name.is_some() {
        codes.retain(|code| {
            let mut infos = functions.iter().map(|function| &function.info);
            infos.any(|info| info.qualname == code.qualname && info.first_line == code.first_line)
        });
    }
    Ok(codes.iter().map(|code| Picture::of_bytecode(code, !arguments.no_exceptions)).collect())
}
