use std::path::{Path, PathBuf};

use clap::Args;
use pahub_library::output::{is_standard_output, plan, plan_unnamed, write_text};
use pahub_library::{Equivalence, Generation, Options, Session, is_standard, simulate};
use pahub_view::{MOST_DRAWN, Page, Section, graph_svg, overview_svg};
use serde::Serialize;

use super::arguments::{ModelInput, equivalence};
use super::pictures;
use crate::console::{Console, Ending, Status};

#[derive(Args)]
pub struct Arguments {
    /// Show this saved trace, or evidence of `check`, and not the LTS
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Minimise the LTS first
    #[arg(long, short, conflicts_with = "trace", value_parser = equivalence())]
    equivalence: Option<Equivalence>,
    /// A page, or a picture if the name ends in .svg [default: the model's name with .html]
    #[arg(long, short, alias = "html", value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    input: ModelInput,
}

#[derive(Serialize)]
struct Written {
    file: String,
}

pub fn run(session: &mut Session, console: &Console, arguments: &Arguments) -> Ending {
    let model = &arguments.input.model;
    let named = || {
        model
            .file_name()
            .filter(|_| !is_standard(model))
            .map_or("-".into(), |name| Path::new(name).with_extension("html"))
    };
    let output = arguments.output.clone().unwrap_or_else(named);
    match arguments.output.is_some() || is_standard(&output) {
        true => plan(session, &output)?,
        false => plan_unnamed(session, &output, |bytes| Page::recognises(&String::from_utf8_lossy(bytes)))?,
    }
    let input = arguments.input.read(session)?;
    let mut section = Section::default();
    if let Some(path) = &arguments.trace {
        let trace = simulate(session, input, false, |simulation| simulation.load(path))?;
        section.heading = path.display().to_string();
        section.chart = Some(pictures::chart(&trace));
    } else {
        let equivalence = arguments.equivalence;
        section.remarks.extend(equivalence.map(|it| format!("Minimised modulo {} equivalence.", it.name())));
        let options = Options { all_interleavings: true, ..Options::default() };
        let lts = Generation { session, equivalence, options }.lts(input)?;
        section.heading = format!("{} states, {} transitions", lts.state_count(), lts.transition_count());
        section.lts = Some(lts);
    }
    match (&section.chart, &section.lts) {
        (None, Some(lts)) if pictures::is_svg(&output) => {
            let draw = if lts.state_count() <= MOST_DRAWN { graph_svg } else { overview_svg };
            write_text(session, Some(&output), &draw(lts))?;
        }
        _ => pictures::save(session, &output, model.display().to_string(), vec![section])?,
    }
    if is_standard_output(&output) {
        return Ok(Status::Success);
    }
    let file = output.display().to_string();
    console.answer(Status::Success, &format!("wrote {file}\n"), &Written { file })
}
