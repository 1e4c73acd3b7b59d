//! Two systems side by side: the one way in which commands, scripts and the library compare them.

use std::collections::{BTreeSet, HashSet};

use pahub_engine::Options;
use pahub_explore::Search;
use pahub_ir::{GateRole, Model, PublicName};
use pahub_lts::{Difference, Lts, Relabelling, Relation, compare, relate};

use crate::load::{self, Input, Subject};
use crate::session::{Outcome, Session};

/// The left side and the right side.
pub struct Comparison(pub [Subject; 2]);

impl Comparison {
    pub fn new(session: &Session, mut sides: [(Input, Relabelling); 2]) -> Outcome<Comparison> {
        let mut options = Options::default();
        if let [(Input::Model(left), _), (Input::Model(right), _)] = &mut sides
            && has_channels(left)
            && has_channels(right)
        {
            share_environment([left, right]);
            options.tracks_names = true;
        }
        let [left, right] =
            sides.map(|(input, relabelling)| Subject::new(session, input, relabelling, &options));
        Ok(Comparison([left?, right?]))
    }

    /// None if the relation holds.
    pub fn difference(&self, session: &Session, relation: Relation) -> Outcome<Option<Difference>> {
        let (Relation::Equivalence(equivalence), false) = (relation, self.tracks_names()) else {
            return self.on_the_fly(session, relation);
        };
        let lts = |subject: &Subject| match subject {
            Subject::Model(network, relabelling) => {
                load::search(session, network, relabelling, Search::collect)
            }
            Subject::Lts(lts) => Ok(Lts::clone(lts)),
        };
        Ok(compare(lts(&self.0[0])?, lts(&self.0[1])?, equivalence, &session.budget)?)
    }

    /// Like [`Self::difference`], without a copy of a stored LTS.
    pub fn into_difference(self, session: &Session, relation: Relation) -> Outcome<Option<Difference>> {
        let (Relation::Equivalence(equivalence), false) = (relation, self.tracks_names()) else {
            return self.on_the_fly(session, relation);
        };
        let [left, right] = self.0;
        Ok(compare(left.into_lts(session)?, right.into_lts(session)?, equivalence, &session.budget)?)
    }

    fn tracks_names(&self) -> bool {
        self.0.iter().any(|side| matches!(side, Subject::Model(network, _) if network.tracks_names()))
    }

    fn on_the_fly(&self, session: &Session, relation: Relation) -> Outcome<Option<Difference>> {
        let [mut left, mut right] = self.0.each_ref().map(|side| side.view(&session.budget));
        let result = relate(left.graph(), right.graph(), relation, &session.budget);
        self.0.iter().for_each(|side| side.note_omissions(session));
        result.map_err(|stop| if right.has_fault() { right } else { left }.failure(session, stop))
    }
}

pub fn has_channels(model: &Model) -> bool {
    model.gates.iter().any(|gate| matches!(gate.role, GateRole::Channel { .. }))
}

/// Two agents of the pi-calculus face one environment. It knows the public names of both, and it learns the private
/// names that are sent to it by both or by neither.
fn share_environment(models: [&mut Model; 2]) {
    let public: BTreeSet<String> =
        models.iter().flat_map(|model| &model.public_names).map(|name| name.name.clone()).collect();
    let extrudes = models.iter().any(|model| private_families(model).any(|id| model.families[id].extrudes));
    for model in models {
        for name in &public {
            if model.public_names.iter().all(|own| own.name != *name) {
                model.add_public_name(PublicName { name: name.clone() });
            }
        }
        for id in private_families(model).collect::<Vec<_>>() {
            model.families[id].extrudes = extrudes;
        }
        let mut taken: HashSet<String> = public.iter().cloned().collect();
        taken.extend(model.families.iter().map(|family| family.name.clone()));
        for family in model.families.iter_mut().filter(|family| public.contains(&family.name)) {
            let mut spellings = (2..).map(|count| format!("{}_{count}", family.name));
            family.name = spellings.find(|name| taken.insert(name.clone())).unwrap_or_default();
        }
    }
}

/// The families of the model's own restrictions.
fn private_families(model: &Model) -> impl Iterator<Item = usize> {
    (0..model.families.len()).filter(|&id| model.outside.is_none_or(|outside| outside.index() != id))
}
