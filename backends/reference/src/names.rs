//! What the environment sees of a step, and the names of the state after it.

use pahub_ir::label::{self, Datum, Label};
use pahub_ir::{FamilyId, GateRole, Model, NameId};

use crate::Stopped;
use crate::data::Value;
use crate::labels::datum;
use crate::moves::Action;
use crate::terms::Term;

/// Names that are made during a step are numbered from here, above those of any state.
pub(crate) const FIRST_FRESH: u32 = 1 << 20;
/// The environment makes up this many names at most in one step.
const OUTSIDE_NAMES: u32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Name {
    Public(NameId),
    Anonymous(FamilyId, u32),
    Shown(FamilyId, u32),
    /// Made up by the environment.
    Outside(FamilyId, u32),
}

impl Name {
    pub fn spell(self, model: &Model) -> String {
        match self {
            Name::Public(name) => model[name].name.clone(),
            Name::Shown(family, index) if model[family].several => format!("{}({index})", model[family].name),
            Name::Shown(family, _) | Name::Anonymous(family, _) | Name::Outside(family, _) => {
                model[family].name.clone()
            }
        }
    }

    fn is_known(self, model: &Model) -> bool {
        match self {
            Name::Anonymous(..) => false,
            Name::Shown(family, _) => model[family].extrudes,
            Name::Public(_) | Name::Outside(..) => true,
        }
    }
}

/// All that an input may receive, in a state that holds these names.
pub(crate) fn receivable(model: &Model, mut held: Vec<Name>) -> Vec<Name> {
    held.extend((0..model.public_names.len() as u32).map(|name| Name::Public(NameId(name))));
    if let Some(family) = model.outside {
        held.extend((0..OUTSIDE_NAMES).map(|index| Name::Outside(family, index)));
    }
    held.sort();
    held.dedup();
    held
}

/// Whether the environment knows the channel, and all the names that it would send.
pub(crate) fn is_possible(model: &Model, action: &Action) -> bool {
    let GateRole::Channel { output } = model[action.gate].role else { return true };
    let needed = &action.offers[..if output { 1 } else { action.offers.len() }];
    needed.iter().all(|(offer, _)| !matches!(offer, Value::Name(name) if !name.is_known(model)))
}

/// The label of a transition from a state that holds these names. The names of its target are numbered anew.
pub(crate) fn show(
    model: &Model,
    held: &[Name],
    actions: Vec<Action>,
    next: &mut Term,
) -> Result<Label, Stopped> {
    let mut renaming = Vec::<(Name, Name)>::new();
    let mut shown = Vec::new();
    let renamed = |renaming: &[(Name, Name)], name: Name| {
        renaming.iter().find(|pair| pair.0 == name).map(|pair| pair.1)
    };
    for action in actions {
        let mut values = Vec::new();
        for (mut offer, ty) in action.offers {
            if let Value::Name(name @ (Name::Anonymous(family, _) | Name::Outside(family, _))) = offer {
                let mut free = (0..)
                    .map(|index| Name::Shown(family, index))
                    .filter(|new| !held.contains(new) && renaming.iter().all(|pair| pair.1 != *new));
                let new =
                    renamed(&renaming, name).or_else(|| free.next()).expect("there is always a free index");
                renaming.push((name, new));
                offer = Value::Name(new);
            }
            values.push(datum(model, &offer, &ty)?);
        }
        shown.push(match model[action.gate].role {
            GateRole::Channel { output } => {
                values.push(Datum::Bool(output));
                label::Action { gate: values.remove(0).spell(model.spelling), values }
            }
            _ => label::Action { gate: model[action.gate].name.clone(), values },
        });
    }
    let mut count = 0;
    next.for_each_name(&mut |name| {
        if let (Name::Anonymous(family, _), None) = (*name, renamed(&renaming, *name)) {
            count += 1;
            renaming.push((*name, Name::Anonymous(family, count)));
        }
        *name = renamed(&renaming, *name).unwrap_or(*name);
    });
    Ok(Label::new(shown, model.spelling))
}
