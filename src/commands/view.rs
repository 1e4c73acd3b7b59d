use std::path::{Path, PathBuf};

use clap::Args;
use pahub_engine::Options;
use pahub_lts::{Equivalence, reduce};
use pahub_view::{MOST_DRAWN, Page, Section, graph_svg, overview_svg};
use serde_json::json;

use super::arguments::{ModelInput, equivalence};
use crate::output::{is_standard_output, plan, plan_unnamed, write_text};
use crate::session::{Outcome, Session, Verdict, is_standard};
use crate::{pictures, replay};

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

pub fn run(session: &mut Session, arguments: &Arguments) -> Outcome {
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
    let subject = arguments.input.load(session, &Options::default())?;
    let mut section = Section::default();
    if let Some(path) = &arguments.trace {
        let mut view = subject.view_of_paths(&session.budget);
        let story = replay::load(session, &mut view, path)?.tell(&mut view);
        (section.heading, section.chart) = (path.display().to_string(), Some(pictures::chart(&story)));
    } else {
        let mut lts = subject.into_lts(session)?;
        if let Some(equivalence) = arguments.equivalence {
            lts = reduce(lts, equivalence, &session.budget)?;
            section.remarks.push(format!("Minimised modulo {} equivalence.", equivalence.name()));
        }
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
    if !is_standard_output(&output) {
        session
            .answer(&format!("wrote {}\n", output.display()), json!({ "file": output.to_string_lossy() }))?;
    }
    Ok(Verdict::Holds)
}
