use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use pahub_emit_lnt::DEFAULT_BITS;
use pahub_ir::Model;
use pahub_logic::Logic;
use pahub_lts::Equivalence;
use serde_json::json;

use super::arguments::{Reading, equivalence};
use super::compare::explain;
use crate::load::{self, Input};
use crate::output::{confirm_plans, is_standard_output, plan, seal_for, write_text, write_unnamed_module};
use crate::property::{self, logic_of};
use crate::session::{Failure, Outcome, Session, Verdict};
use crate::translation::{Translation, refused};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Target {
    #[value(alias = "pir")]
    Ir,
    Lnt,
    Mcrl2,
    /// A script that reduces the model part by part, and beside it the LNT module that it uses
    Svl,
}

#[derive(Args)]
pub struct Arguments {
    /// A file in any language that pahub reads; `-` is standard input
    model: PathBuf,
    /// The language to write [default: the one that the output's extension names]
    #[arg(long, value_name = "LANGUAGE", required_unless_present = "output")]
    to: Option<Target>,
    /// Where to write [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Read the translation back, and check that it is strongly bisimilar to the model under the label map
    #[arg(long)]
    verify: bool,
    /// Write this .mcl or .mcf property instead of the model: in the target's logic, with the target's labels
    #[arg(long, value_name = "FILE", conflicts_with = "verify")]
    property: Option<PathBuf>,
    /// In LNT, the width of numbers that the model leaves unbounded
    #[arg(long, value_name = "N", default_value_t = DEFAULT_BITS, value_parser = clap::value_parser!(u32).range(8..=64))]
    bits: u32,
    /// In SVL, what the script reduces by
    #[arg(long, short, default_value = "branching", value_parser = equivalence())]
    equivalence: Equivalence,
    #[command(flatten)]
    reading: Reading,
    /// Whether pahub has chosen the name of the output, which is then an LNT module.
    #[arg(skip)]
    pub is_unnamed: bool,
}

impl Arguments {
    pub fn new(model: PathBuf, to: Target, output: PathBuf, reading: Reading) -> Arguments {
        Arguments {
            model,
            to: Some(to),
            output: Some(output),
            verify: false,
            property: None,
            bits: DEFAULT_BITS,
            equivalence: Equivalence::Branching,
            reading,
            is_unnamed: false,
        }
    }
}

pub fn reading_for(target: Target, reading: &Reading) -> Reading {
    Reading { for_people: target != Target::Ir, ..reading.clone() }
}

pub fn run(session: &mut Session, arguments: &Arguments) -> Outcome {
    let named = || Target::from_str(arguments.output.as_ref()?.extension()?.to_str()?, true).ok();
    let to = arguments.to.or_else(named).ok_or_else(|| {
        Failure::error("the output ends in none of .pir, .lnt, .mcrl2 and .svl; give the language with --to")
    })?;
    arguments.output.iter().try_for_each(|path| plan(session, path))?;
    let reading = reading_for(to, &arguments.reading);
    let (Input::Model(model), context) = load::read_with_context(session, &arguments.model, &reading)? else {
        return Err(Failure::error("an LTS is converted by `pahub explore FILE -o FILE`"));
    };
    confirm_plans(session)?;
    // LNT wants a module to be named after its file.
    let output = arguments.output.as_deref().filter(|path| !is_standard_output(path));
    let module = output.and_then(Path::file_stem).map(|stem| stem.to_string_lossy().into_owned());
    if to == Target::Svl {
        return script(session, &model, module.as_ref().unwrap_or(&model.name), output, arguments);
    }
    let options = pahub_emit_lnt::Options { module, bits: arguments.bits };
    let translation = Translation::of(session, &model, to, &options)?;
    let Some(path) = &arguments.property else {
        match output.filter(|_| arguments.is_unnamed) {
            Some(path) => write_unnamed_module(session, path, &translation.text)?,
            None => write_text(session, output, &translation.text)?,
        }
        return if arguments.verify {
            verify(session, &translation, *model, output.is_some())
        } else {
            Ok(Verdict::Holds)
        };
    };
    let logic = logic_of(path).filter(|&logic| logic != Logic::Ltl);
    let logic = logic.ok_or_else(|| {
        Failure::error(format!("{}: a property to translate ends in .mcl or .mcf", path.display()))
    })?;
    let file = session.read(path)?;
    let mut diagnostics = Vec::new();
    let property =
        property::translate(session, (file, logic), (&model, &context), &reading, &mut diagnostics);
    let property = session.accept(property, &diagnostics)?;
    let text = translation.property(session, &model, (property, file, logic), &options)?;
    write_text(session, output, &text).map(|()| Verdict::Holds)
}

/// The verdict goes to standard error if the translation took standard output.
fn verify(session: &mut Session, translation: &Translation, model: Model, is_saved: bool) -> Outcome {
    let difference = translation.difference(session, model)?;
    let verdict = if difference.is_some() { "different" } else { "equivalent" };
    let mut text = format!("{verdict} (strong)\n");
    let mut object = json!({ "verdict": verdict, "relation": "strong" });
    if let Some(difference) = &difference {
        object["difference"] =
            explain(difference, ["the source", "the translation"].map(str::to_owned), &mut text);
    }
    if is_saved {
        session.answer(&text, object)?
    } else {
        session.tell(&text)
    }
    Ok(if difference.is_some() { Verdict::Violated } else { Verdict::Holds })
}

/// The module goes beside the script or, if that is no file, into it.
fn script(
    session: &Session,
    model: &Model,
    name: &str,
    output: Option<&Path>,
    arguments: &Arguments,
) -> Outcome {
    if arguments.verify || arguments.property.is_some() {
        return Err(Failure::error(
            "--verify and --property do not apply to a script; use them with --to lnt",
        ));
    }
    let relation = pahub_svl_to_plan::relation_name(arguments.equivalence.name());
    let emitted = pahub_emit_svl::emit(model, name, relation, arguments.bits, session.is_inexact);
    let emitted = emitted.map_err(|refusal| refused(session, model, "LNT", refusal))?;
    session.accept(Some(()), &emitted.diagnostics)?;
    let script = match output.filter(|path| path.is_file() || !path.exists()) {
        Some(path) => {
            let module = path.with_file_name(&emitted.file);
            write_unnamed_module(session, &module, &emitted.text)?;
            emitted.script
        }
        None => {
            let seal = seal_for(Path::new(&emitted.file));
            emitted.self_contained(&seal)
        }
    };
    write_text(session, output, &pahub_svl::print(&script)).map(|()| Verdict::Holds)
}
