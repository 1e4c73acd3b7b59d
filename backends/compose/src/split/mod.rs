//! Splits a model where its parts meet only by synchronisation, and reduces it part by part.
//!
//! The engine explores each leaf by itself. Alone, a leaf may do more than it ever does in the whole: it may be
//! infinite, or fail. So it is explored up to a bound, and a state where it fails or is cut off gets a visible
//! mark. If no mark is left in the reduced whole, the result is exact. Otherwise the bound grows, or the model is
//! not split after all.

mod actions;
mod constants;
mod feeding;
mod leaves;
mod moves;
mod openness;
mod separable;
mod terms;
mod tree;

use pahub_base::Budget;
use pahub_ir::Model;
use pahub_ir::label::Label;
use pahub_lts::{Equivalence, Lts};
use pahub_search::{Omission, Outcome, Threads};

use crate::Workshop;
use crate::workshop::{Built, Error};
use actions::{Coded, Mark};

pub(crate) use leaves::Bounds;
pub use separable::separable;
pub use terms::reach;
pub use tree::{Node, Split, split};

/// Why a model is explored as a whole, to complete "it is not split: ..".
pub(crate) type Reason = String;

/// How an attempt ends that has no result.
pub(crate) enum Setback {
    Error(Error),
    Whole(Reason),
}

impl<E: Into<Error>> From<E> for Setback {
    fn from(error: E) -> Setback {
        Setback::Error(error.into())
    }
}

/// The first only tells whether the leaves are tame. Each comes with a number of states: if a leaf has a mark, and
/// the whole model has no more states than that, splitting is not worth while.
const LEVELS: [(Bounds, u64); 4] = [
    (Bounds { transitions: 1 << 12, faults: 1, values: 1 << 9 }, 1 << 15),
    (Bounds { transitions: 1 << 15, faults: 1 << 9, values: 1 << 9 }, 0),
    (Bounds { transitions: 1 << 20, faults: 1 << 14, values: 1 << 13 }, 1 << 19),
    (Bounds { transitions: 1 << 25, faults: 1 << 19, values: 1 << 13 }, 1 << 23),
];

/// The gravest mark on a transition, and its text.
fn worst_mark(lts: &Lts) -> Option<(Mark, &str)> {
    let mut marks: Vec<_> = lts.labels().iter().map(|label| Some((Mark::of(label)?, label.text()))).collect();
    lts.transitions().filter_map(|(_, label, _)| marks[label as usize].take()).min()
}

impl Workshop<'_> {
    /// The minimal LTS of the model, with its labels changed or cut by `relabel`.
    /// `None`, and a line in the log, if the model should be explored as a whole.
    pub fn reduce_in_parts(
        &self,
        model: &Model,
        relabel: &dyn Fn(&Label) -> Option<Label>,
        equivalence: Equivalence,
    ) -> Built<Option<Lts>> {
        match self.attempts(model, relabel, equivalence) {
            Ok(lts) => {
                let internal = relabel(&Label::internal(model.spelling));
                let labels =
                    [internal].into_iter().chain(lts.labels()[1..].iter().cloned().map(Some)).collect();
                Ok(Some(lts.with_labels(labels)))
            }
            Err(Setback::Error(error)) => Err(error),
            Err(Setback::Whole(reason)) => {
                (self.log)(&format!("the model is not split: {reason}"));
                Ok(None)
            }
        }
    }

    fn attempts(
        &self,
        model: &Model,
        relabel: &dyn Fn(&Label) -> Option<Label>,
        equivalence: Equivalence,
    ) -> Result<Lts, Setback> {
        let split = tree::split(model).map_err(Setback::Whole)?;
        split.notes.iter().for_each(|note| (self.log)(note));
        let coded = Coded::new(model, split).map_err(Setback::Whole)?;
        let feeding = feeding::Feeding::of(&coded).map_err(Setback::Whole)?;
        for (level, (bounds, small)) in LEVELS.into_iter().enumerate() {
            let parts = self.explore_leaves(&coded, &feeding, bounds, equivalence)?;
            if let Some(wild) = parts.iter().find(|part| worst_mark(&part.lts).is_some()) {
                if self.is_within(model, small)? {
                    return Err(Setback::Whole(format!(
                        "it is small, and {} by itself is not, or fails",
                        wild.name
                    )));
                } else if level == 0 {
                    continue;
                }
            }
            let lts = self.smart(moves::network(&coded, parts, relabel, equivalence)?, equivalence)?;
            let reason = match worst_mark(&lts) {
                None => return Ok(lts),
                Some((Mark::Fault, text)) => {
                    format!("a part fails by itself: {}", text.split_once(' ').unwrap_or_default().1)
                }
                Some((Mark::Name, _)) => "its parts exchange names with the outside, or new ones".into(),
                Some((Mark::Beyond, _)) => {
                    (self.log)("a part goes beyond its bound, which is raised");
                    continue;
                }
            };
            return Err(Setback::Whole(reason));
        }
        Err(Setback::Whole("a part is too large by itself".into()))
    }

    /// Whether a search of the whole model ends, in any way, within so many states.
    fn is_within(&self, model: &Model, states: u64) -> Built<bool> {
        let Ok(engine) = pahub_engine::Engine::new(model.clone().into(), &Default::default()) else {
            return Ok(true);
        };
        let search = |budget: &Budget| match Threads::new(&engine, budget).count().outcome {
            Outcome::Incomplete(Omission::Limit(limit)) => Err(Error::Stop(limit.into())),
            _ => Ok(()),
        };
        Ok(states > 0 && self.within(states, search)?.is_some())
    }
}
