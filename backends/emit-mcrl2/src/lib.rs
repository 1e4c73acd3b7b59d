//! The writing of the IR as an mCRL2 specification.
//!
//! Internal to pahub: any release may change this interface.

mod build;
mod expressions;
mod formulas;
mod functions;
mod interleaving;
mod library;
mod names;
mod operations;
mod processes;
mod sorts;

use pahub_flatten::property::plain_formula;
use pahub_flatten::{
    Comments, Composition, Flat, LabelMap, Lowering, Memory, Modulo, Refusal, bound_choices, comment_lines,
    opening_comment, origin, remove_catches,
};
use pahub_ir::formula::Formula;
use pahub_ir::{FunctionId, Model, Pos, Type, VarId};
use pahub_logic::mcf;
use pahub_mcrl2::syntax::{Declarations, Specification};
use pahub_source::{Diagnostic, Sources};
use rustc_hash::{FxHashMap, FxHashSet};

/// The text of a specification that is strongly bisimilar to the model, up to the spelling of labels.
pub fn emit(model: &Model, sources: &Sources, diagnostics: &mut Vec<Diagnostic>) -> Option<String> {
    specification(model, sources, diagnostics).map(|tree| pahub_mcrl2::print(&tree))
}

pub fn specification(
    model: &Model,
    sources: &Sources,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<Specification> {
    translation(model, sources, diagnostics).map(|(specification, _)| specification)
}

/// Like [`specification`], with the label map.
pub fn translation(
    model: &Model,
    sources: &Sources,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<(Specification, LabelMap)> {
    let mut write = |Flat { model: mut flat, notes }, supplied: FxHashSet<VarId>| {
        remove_catches(&mut flat);
        // A property of a model without shared variables may pass an array to one of its functions.
        if !model.shared.is_empty() {
            pahub_flatten::shorten_arrays(model, &mut flat, &supplied);
        }
        bound_choices(&mut flat);
        let flat = interleaving::to_multi_actions(flat).map_err(|refusal| vec![refusal])?;
        let mut emitter = Emitter::new(&flat, &supplied);
        let (own, kept) = (comment_lines(&[vec![origin(model)], notes].concat()), opening_comment(model));
        let header = if kept.is_empty() { own } else { [own, vec![String::new()], kept].concat() };
        let specification = Specification { header, ..emitter.specification() };
        if !emitter.refusals.is_empty() {
            return Err(emitter.refusals);
        }
        diagnostics.extend(emitter.warnings.drain(..).map(Diagnostic::doubt));
        let mut map = LabelMap::new(model, flat.clone(), emitter.gates, emitter.names.constructors);
        map.supplied = supplied;
        Ok((specification, map))
    };
    let mut listed = model.clone();
    pahub_flatten::list_small_sets(&mut listed);
    let lowering = pahub_flatten::check_terms(model).and_then(|()| Lowering::of(&listed));
    let written = lowering.map_err(|refusal| vec![refusal]).and_then(|lowering| {
        let unsplit = match lowering.structured(Composition::MultiActions, Modulo::Strong) {
            None => None,
            Some(Err(refusal)) => Some(refusal.construct),
            Some(Ok(split)) => match write(Flat { model: split.model, notes: split.notes }, split.supplied) {
                Ok(written) => return Ok(written),
                Err(refusals) => refusals.first().map(|it| format!("mCRL2 cannot express {}", it.construct)),
            },
        };
        let flat = match lowering.needs_scheduling() {
            true => lowering.scheduled(Memory::Transitions, unsplit.as_deref()),
            false => lowering.network(unsplit.as_deref()),
        };
        write(flat.map_err(|refusal| vec![refusal])?, FxHashSet::default())
    });
    written.map_err(|refusals| report(refusals, model, sources, diagnostics)).ok()
}

/// A formula that holds of the translation if the given one holds of the source. It declares what else it needs.
pub fn formula(
    source: &Model,
    map: &LabelMap,
    formula: &Formula,
    sources: &Sources,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<mcf::Specification> {
    let written = plain_formula(source, map, formula, true).map_err(|refusal| vec![refusal]).and_then(
        |(plain, model)| {
            let mut emitter = Emitter::new(&model, &map.supplied);
            let known = emitter.specification().declarations.sorts;
            (emitter.declarations.sorts, emitter.names.locals) = (known.clone(), Default::default());
            emitter.current = None;
            let formula =
                formulas::Writer { data: &mut emitter, gates: &map.gates, fixpoints: Default::default() }
                    .formula(&plain);
            emitter.define_pending_functions();
            if !emitter.declarations.sorts.drain(..known.len()).eq(known) {
                emitter.refuse("a field or a recogniser that only the property uses", Pos::default());
            }
            let specification = mcf::Specification { declarations: emitter.declarations, formula };
            if emitter.refusals.is_empty() { Ok(specification) } else { Err(emitter.refusals) }
        },
    );
    written.map_err(|refusals| report(refusals, &map.written, sources, diagnostics)).ok()
}

fn report(refusals: Vec<Refusal>, model: &Model, sources: &Sources, diagnostics: &mut Vec<Diagnostic>) {
    diagnostics.extend(refusals.into_iter().map(|Refusal { construct, pos }| {
        Diagnostic::error(format!("cannot write {construct} in mCRL2")).at(model.span(sources, pos), "here")
    }));
}

/// Declares sorts and functions when something first uses them.
struct Emitter<'a> {
    model: &'a Model,
    /// The variables of sums whose values come from a partner, and so need no bounds.
    supplied: &'a FxHashSet<VarId>,
    names: names::Names,
    comments: Comments,
    gates: FxHashMap<pahub_ir::GateId, String>,
    declarations: Declarations,
    structs: FxHashMap<Type, sorts::Struct>,
    /// The types of sets and bags that can be infinite.
    general: Vec<Type>,
    functions: FxHashMap<FunctionId, String>,
    pending_functions: Vec<FunctionId>,
    /// The strongly connected component of each function in the graph of calls.
    components: Vec<usize>,
    /// The function whose equations are being written.
    current: Option<FunctionId>,
    /// The functions of the emitter's own, by their purpose and type.
    helpers: FxHashMap<(String, Type), String>,
    first_types: FxHashMap<pahub_mcrl2::syntax::Sort, Type>,
    values: FxHashMap<VarId, expressions::Value>,
    warnings: Vec<String>,
    refusals: Vec<Refusal>,
}

impl<'a> Emitter<'a> {
    fn new(model: &'a Model, supplied: &'a FxHashSet<VarId>) -> Emitter<'a> {
        let (declarations, structs, functions, pending_functions, helpers, values, warnings, refusals) =
            Default::default();
        let names = names::Names::new(model);
        let general = sorts::general_types(model);
        let components = functions::components(model);
        Emitter {
            model,
            supplied,
            names,
            comments: Comments::of(model),
            gates: FxHashMap::default(),
            declarations,
            structs,
            general,
            functions,
            pending_functions,
            components,
            current: None,
            helpers,
            first_types: FxHashMap::default(),
            values,
            warnings,
            refusals,
        }
    }

    fn refuse(&mut self, construct: &str, pos: Pos) -> pahub_mcrl2::syntax::Data {
        let refusal = Refusal::new(construct, pos);
        if !self.refusals.contains(&refusal) {
            self.refusals.push(refusal);
        }
        build::truth(false)
    }

    fn warn(&mut self, message: String) {
        if !self.warnings.contains(&message) {
            self.warnings.push(message);
        }
    }
}
