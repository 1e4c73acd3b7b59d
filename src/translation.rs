//! A model in a target language, the proof that it means the same, and properties for it.

use std::collections::{BTreeSet, HashMap};

use pahub_check::{Fairness, Witness};
use pahub_emit_lnt::{Options, Refusal};
use pahub_flatten::{LabelMap, Side};
use pahub_ir::Model;
use pahub_ir::formula::Property;
use pahub_ir::label::Label;
use pahub_logic::{Logic, Tree};
use pahub_logic_to_ir::Translated;
use pahub_lts::{Difference, Equivalence, Lts, compare};
use pahub_source::{Diagnostic, FileId};

use crate::commands::arguments::Reading;
use crate::commands::translate::Target;
use crate::language::Language;
use crate::load::{self, Input, Subject};
use crate::property::Check;
use crate::session::{Failure, Outcome, Session};

pub struct Translation {
    pub text: String,
    target: Target,
    /// None if labels stay as they are.
    map: Option<LabelMap>,
}

pub fn refused(session: &Session, model: &Model, language: &str, refusal: Refusal) -> Failure {
    let error = Diagnostic::error(format!("{language} cannot express {}", refusal.construct));
    Failure::Error(error.at(model.span(&session.sources, refusal.pos), "used here"))
}

impl Translation {
    pub fn of(session: &Session, model: &Model, target: Target, options: &Options) -> Outcome<Translation> {
        let mut diagnostics = Vec::new();
        let translation = Translation::unreported(session, model, target, options, &mut diagnostics)?;
        session.accept(translation, &diagnostics)
    }

    fn unreported(
        session: &Session,
        model: &Model,
        target: Target,
        options: &Options,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Outcome<Option<Translation>> {
        let written = match target {
            Target::Ir => Some((pahub_ir::text::print(model), None)),
            Target::Lnt | Target::Svl => {
                let (module, map) = pahub_emit_lnt::translation(model, options)
                    .map_err(|it| refused(session, model, "LNT", it))?;
                Some((pahub_lnt::print(&module), Some(map)))
            }
            Target::Mcrl2 => pahub_emit_mcrl2::translation(model, &session.sources, diagnostics)
                .map(|(specification, map)| (pahub_mcrl2::print(&specification), Some(map))),
        };
        Ok(written.map(|(text, map)| Translation { text, target, map }))
    }

    /// Reads the text back, and compares it with its source modulo strong bisimulation.
    pub fn difference(&self, session: &mut Session, source: Model) -> Outcome<Option<Difference>> {
        let language = match self.target {
            Target::Ir => Language::Ir,
            Target::Lnt | Target::Svl => Language::Lnt,
            Target::Mcrl2 => Language::Mcrl2,
        };
        let file = session.sources.add("the translation", &self.text);
        let mut diagnostics = Vec::new();
        let target = load::translate(session, file, language, &Reading::default(), &mut diagnostics);
        diagnostics.retain(Diagnostic::is_error);
        let target = session.accept(target, &diagnostics)?;
        let explored = |model| {
            Subject::new(session, Input::Model(Box::new(model)), Default::default(), &Default::default())?
                .into_lts(session)
        };
        let source = explored(source)?;
        let mut target = explored(target)?;
        self.map.iter().for_each(|map| respell(&mut target, &source, map));
        Ok(compare(source, target, Equivalence::Strong, &session.budget)?)
    }

    /// MCL sees only labels, whereas mCRL2's formulas see all declarations.
    fn has_labels_of(&self, other: &Translation) -> bool {
        let gates = |it: &Translation| {
            it.map.iter().flat_map(|map| map.gates.values().cloned()).collect::<BTreeSet<_>>()
        };
        if self.target == Target::Lnt { gates(self) == gates(other) } else { self.text == other.text }
    }

    /// The text of a property of the source, for this translation.
    pub fn property(
        &self,
        session: &Session,
        source: &Model,
        (translated, file, logic): (Translated, FileId, Logic),
        options: &Options,
    ) -> Outcome<String> {
        let (Some(map), Property::Branching(formula)) = (&self.map, &translated.property) else {
            return Err(Failure::error("a property is translated for --to lnt or --to mcrl2"));
        };
        require_plain_names(session, source, &translated)?;
        if logic == Logic::Mcl && map.is_identity() && self.target == Target::Lnt {
            return Ok(session.sources.text(file).to_string());
        }
        // The property's declarations must be written under the same names as the model's.
        let model = Model { undefined: source.undefined, ..translated.model };
        let mut diagnostics = Vec::new();
        let again = Translation::unreported(session, &model, self.target, options, &mut Vec::new())?;
        let map =
            again.filter(|again| self.has_labels_of(again)).and_then(|again| again.map).ok_or_else(|| {
                Failure::error(
                    "the property declares a name that the translation of the model needs: choose another",
                )
            })?;
        let tree = match self.target {
            Target::Lnt => Tree::Mcl(
                pahub_emit_lnt::formula(&model, &map, formula)
                    .map_err(|it| refused(session, &model, "MCL on the translation", it))?,
            ),
            _ => {
                let written =
                    pahub_emit_mcrl2::formula(&model, &map, formula, &session.sources, &mut diagnostics);
                Tree::Mcf(Box::new(session.accept(written, &diagnostics)?))
            }
        };
        Ok(pahub_logic::print(&tree))
    }
}

/// A translation shows a private name of the pi-calculus as its spelling, which a later name may have too. A property
/// that follows names travels only if that does not change its verdict. Such a model has finitely many states.
fn require_plain_names(session: &Session, source: &Model, translated: &Translated) -> Outcome<()> {
    let check = Check::of_property(String::new(), translated.model.clone(), translated.property.clone());
    if !check.follows_names_of(source) {
        return Ok(());
    }
    let model = Subject::new(
        session,
        Input::Model(Box::new(source.clone())),
        Default::default(),
        &Default::default(),
    )?;
    let holds = |subject: &Subject| -> Outcome<bool> {
        Ok(check.run(session, subject, Fairness::None, Witness::Linear, &Default::default())?.holds)
    };
    if holds(&model)? == holds(&Subject::Lts(model.into_lts(session)?))? {
        return Ok(());
    }
    let error = Diagnostic::error("the property tells private names apart that a translation spells alike");
    Err(error.with_note("`pahub check` decides it on the model itself").into())
}

/// Gives each label of the target the text of the one that it stands for. Where the map cannot tell some of the
/// source's labels apart, only an equal text will do.
fn respell(target: &mut Lts, source: &Lts, map: &LabelMap) {
    let mut by_key = HashMap::<String, Vec<&Label>>::new();
    source
        .labels()
        .iter()
        .for_each(|label| by_key.entry(map.key(label, Side::Source)).or_default().push(label));
    let respelled = target.labels().iter().map(|label| {
        match by_key.get(&map.key(label, Side::Target)).map(Vec::as_slice) {
            Some([only]) => Some(Label::clone(only)),
            _ => Some(label.clone()),
        }
    });
    target.set_labels(respelled.collect());
}
