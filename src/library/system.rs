//! Transition systems that are written in Rust.

use std::collections::HashMap;
use std::hash::Hash;

use pahub_ir::label::{Label, Spelling};
use pahub_lts::Lts;

use super::{Error, Model, Origin, Settings, finish};
use crate::session::Session;

/// A transition system written in Rust.
///
/// ```
/// use pahub::{Model, System};
///
/// struct Counter(u8);
///
/// impl System for Counter {
///     type State = u8;
///
///     fn initial(&self) -> u8 {
///         0
///     }
///
///     fn successors(&self, &count: &u8) -> Vec<(Option<String>, u8)> {
///         if count < self.0 { vec![(Some("TICK".into()), count + 1)] } else { vec![] }
///     }
/// }
///
/// let model = Model::from_system(&Counter(3), 1000)?;
/// assert_eq!(model.explore()?.states, 4);
/// assert_eq!(model.check_safety()?.evidence, ["TICK"; 3]);
/// assert!(model.equivalent(&Model::from_text("act TICK; init TICK . TICK . TICK . delta;", "mcrl2")?, "strong")?);
///
/// let mut transcript = Vec::new();
/// model.simulate(&b"1\nrandom 5\n"[..], &mut transcript)?;
/// assert!(transcript.ends_with(b"after step 3: deadlock\n"));
/// assert!(Model::from_system(&Counter(200), 100).is_err_and(|error| error.is_inconclusive()));
/// # Ok::<(), pahub::Error>(())
/// ```
pub trait System {
    /// Equal values are one state.
    type State: Clone + Eq + Hash;

    /// The state in which the system starts.
    fn initial(&self) -> Self::State;

    /// Each transition's label, or `None` if it is internal, and its target. A label such as `SEND !1` or
    /// `send(1)` has a gate and values, which formulas can read.
    fn successors(&self, state: &Self::State) -> Vec<(Option<String>, Self::State)>;
}

impl Model {
    /// Explores a system at once, and gives up after so many states.
    pub fn from_system<S: System>(system: &S, max_states: u64) -> Result<Model, Error> {
        let session = Session::silent(Some(max_states));
        let mut queue = vec![system.initial()];
        let mut states = HashMap::from([(system.initial(), 0)]);
        let mut labels = Vec::new();
        let mut numbers = HashMap::new();
        let mut transitions = Vec::new();
        let explore = || {
            let mut source = 0;
            while let Some(state) = queue.get(source as usize) {
                for (text, target) in system.successors(state) {
                    let label = *numbers.entry(text).or_insert_with_key(|text| {
                        labels.push(text.as_deref().map_or(Label::internal(Spelling::Cadp), Label::parse));
                        labels.len() as u32 - 1
                    });
                    let target = *states.entry(target).or_insert_with_key(|target| {
                        queue.push(target.clone());
                        queue.len() as u32 - 1
                    });
                    transitions.push((source, label, target));
                }
                session.budget.poll(queue.len() as u64, transitions.len() as u64)?;
                source += 1;
            }
            Ok(Model::of(
                Origin::Lts(Lts::from_chunks(0, source, labels, vec![transitions])?),
                Settings::default(),
            ))
        };
        finish(&session, explore())
    }
}
