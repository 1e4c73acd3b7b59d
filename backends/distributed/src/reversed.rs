//! Some edges of a finished search, each kept by the owner of its target. The states are expanded once more to find them.

use bytemuck::{Pod, Zeroable, cast_slice, pod_collect_to_vec};
use pahub_base::{Limit, Stop};
use pahub_search::packed::Layout;
use pahub_search::{Event, Expander, Targets, Task};

use crate::levels::Levels;
use crate::{Done, Mesh, Trouble};

/// So many states are expanded between two exchanges.
const ROUND_STATES: u32 = 1 << 13;

/// An edge, as one of its ends sees it. The other end is a state as all workers know it.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Arrow {
    pub debts: u64,
    pub own: u32,
    pub other: u32,
}

/// The edges to this worker's states, in the order of those.
pub(crate) struct Reversed {
    starts: Vec<u32>,
    arrows: Vec<Arrow>,
}

/// A state that has just been expanded.
pub(crate) struct Expanded<'a, 's> {
    pub number: u32,
    pub expander: &'a mut Expander<'s>,
    /// The agreed codes of the first slot: its own, and that of the target of each step.
    pub position: u32,
    pub next_positions: &'a [u32],
}

impl Reversed {
    /// Expands the states whose positions are wanted. `judge` gives the debts of each of their steps that is to be kept.
    pub fn of(
        mesh: &mut Mesh,
        levels: &mut Levels,
        is_wanted: impl Fn(u32) -> bool,
        mut judge: impl FnMut(Expanded, &mut Vec<Option<u64>>),
    ) -> Done<Reversed> {
        let count = levels.states.count();
        if (count as usize + 1) * mesh.workers >= u32::MAX as usize {
            return Err(Trouble::Limit(Limit::Size, None));
        }
        let Levels { expander, layout, states, outbox, goal, .. } = levels;
        let task = Task { keeps_repetitions: true, ..goal.task(0, 0) };
        let bytes = states.rows.stride.bytes;
        let mut source = vec![0; layout.packing().words()];
        let mut room = source.clone();
        let mut targets = Targets::default();
        let mut next_positions = Vec::new();
        let mut debts = Vec::new();
        let mut arrows = Vec::<Arrow>::new();
        let mut next = 0;
        while mesh.sum((count - next) as usize)? > 0 {
            mesh.check()?;
            let mut parcels = vec![(Vec::new(), Vec::new()); mesh.workers];
            let end = count.min(next.saturating_add(ROUND_STATES));
            for number in std::mem::replace(&mut next, end)..end {
                states.rows.read_into(number, &mut source);
                let position = layout.packing().code(&source, 0);
                if !is_wanted(position) {
                    continue;
                }
                targets.clear(1);
                // The search has met any other event already.
                if let Err(Event::Limit(limit)) =
                    expander.expand(&*layout, &source, &mut room, task, &mut targets)
                {
                    return Err(Stop::Limit(limit).into());
                }
                next_positions.clear();
                next_positions
                    .extend(targets.iter(room.len()).map(|(_, words)| layout.packing().code(words, 0)));
                debts.clear();
                judge(Expanded { number, expander, position, next_positions: &next_positions }, &mut debts);
                for ((hash, words), debts) in targets.iter(room.len()).zip(&debts) {
                    let Some(debts) = *debts else { continue };
                    let (strings, arrows) = &mut parcels[outbox.owner(hash)];
                    strings.extend(words.iter().flat_map(|word| word.to_le_bytes()).take(bytes));
                    arrows.push(Arrow { debts, own: 0, other: mesh.global(number) });
                }
            }
            for (to, (strings, arrows)) in parcels.into_iter().enumerate() {
                mesh.post(to, strings);
                mesh.post(to, cast_slice(&arrows).to_vec());
            }
            mesh.flush();
            for from in 0..mesh.workers {
                let strings = mesh.receive(from)?;
                let mut arrived = pod_collect_to_vec::<u8, Arrow>(&mesh.receive(from)?).into_iter();
                states.add(&strings, mesh.budget, |own| {
                    arrows.extend(arrived.next().map(|it| Arrow { own, ..it }))
                })?;
            }
        }
        assert_eq!(states.count(), count, "a state has the same targets each time");
        u32::try_from(arrows.len()).map_err(|_| Stop::Limit(Limit::Size))?;
        arrows.sort_unstable_by_key(|arrow| (arrow.own, arrow.other, arrow.debts));
        let mut end = 0;
        let start = |state| {
            end += arrows[end..].iter().take_while(|arrow| arrow.own < state).count();
            end as u32
        };
        Ok(Reversed { starts: (0..=count).map(start).collect(), arrows })
    }

    /// Tells the source of each edge to some states. It hears of the edge with the debts that `carried` makes of its own.
    pub fn tell_sources(
        &self,
        mesh: &mut Mesh,
        states: impl Iterator<Item = u32>,
        carried: impl Fn(Arrow) -> u64,
        mut hear: impl FnMut(Arrow),
    ) -> Done {
        let locate = mesh.locator();
        let me = mesh.me as u32;
        let workers = mesh.workers as u32;
        let to_state = |state: u32| {
            &self.arrows[self.starts[state as usize] as usize..self.starts[state as usize + 1] as usize]
        };
        let messages = states.flat_map(to_state).map(|&arrow| {
            let (to, own) = locate(arrow.other);
            (to, Arrow { debts: carried(arrow), own, other: arrow.own * workers + me })
        });
        mesh.scatter(messages, |arrows| {
            arrows.iter().copied().for_each(&mut hear);
            Ok(())
        })
    }
}

/// What the owner of a state says of it.
pub(crate) fn ask_owner<T: serde::Serialize + serde::de::DeserializeOwned>(
    mesh: &mut Mesh,
    state: u32,
    answer: impl FnOnce(u32) -> T,
) -> Done<T> {
    let (owner, index) = mesh.locator()(state);
    let answers = mesh.share(&(owner == mesh.me).then(|| answer(index)))?;
    Ok(answers.into_iter().flatten().next().expect("its owner answers"))
}
