//! The translation of Petri nets to the IR.
//!
//! A place is a shared variable, and a transition a process that chooses its binding from the tokens present.
//! Both formats are first brought to one [`net::Net`], whose inscriptions are expressions of the IR already.
//!
//! Internal to pahub: any release may change this interface.

mod binding;
mod build;
pub mod contest;
mod cpn;
mod drawing;
mod enabling;
mod firing;
mod layout;
mod names;
mod net;
mod pnml;

use pahub_ir::Model;
use pahub_ir::label::Spelling;
use pahub_petri::Document;
use pahub_source::{Diagnostic, FileId, Sources};

pub use drawing::sheets;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The id or name of a net, in a PNML file that has several.
    pub root: Option<String>,
    /// Keep each place in one piece, which is easier to read and slower to explore.
    pub whole_places: bool,
}

type Translated<T> = Result<T, Diagnostic>;

pub fn translate(
    sources: &Sources,
    file: FileId,
    options: Options,
    constants: pahub_petri::Values,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<Model> {
    let stem = sources.stem(file);
    let mut model = Model::new(names::identifier(&stem), Spelling::Mcrl2);
    let net = pahub_petri::parse(sources, file).and_then(|document| match document {
        Document::Cpn(_) if options.root.is_some() => {
            Err(Diagnostic::error(format!("{} has one net: --root does not apply", sources.name(file))))
        }
        Document::Cpn(mut file) => {
            file.set_constants(sources, constants)?;
            pahub_petri::cpn::check(&file).and_then(|net| cpn::net(&net, &mut model, sources))
        }
        Document::Pnml(nets) => {
            let mut net = pahub_petri::pnml::select(&nets, options.root.as_deref())?.clone();
            let place_names = names::of_nodes(net.places.iter().map(|place| &place.title));
            net.set_constants(&place_names, sources, constants)?;
            let (errors, notes): (Vec<_>, _) = net.remarks.iter().cloned().partition(Diagnostic::is_error);
            diagnostics.extend(notes);
            errors.into_iter().next().map_or_else(|| pnml::net(&net, &mut model, sources), Err)
        }
    });
    let encoded = net.and_then(|net| firing::encode(&net, &mut model, sources, &options));
    encoded.map(|()| model).map_err(|error| diagnostics.push(error)).ok()
}
