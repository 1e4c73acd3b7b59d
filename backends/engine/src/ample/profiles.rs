//! One thread's memo tables of profiles, and of the conflicts among them.

use std::sync::Arc;

use pahub_base::Numbering;
use pahub_data::{Evaluated, Value};
use pahub_linear::NodeId;
use rustc_hash::FxHashMap;

use super::profile::{Claims, Context, Next, Prospect, profile};
use crate::footprints::Footprints;
use crate::lists::NONE;
use crate::moves::MoveTable;
use crate::slots::SHAPE_SLOT;

/// Conflicts are remembered only with the first claims, which bounds their table.
const MOST_CLAIMS: usize = 1 << 10;
const UNKNOWN: u8 = u8::MAX;

/// The numbers that stand for a component in one shape.
#[derive(Clone, Copy, Default)]
pub(super) struct Present {
    pub profile: u32,
    pub claims: u32,
    /// The place of its location in an order in which few steps go back.
    pub rank: i64,
}

/// What the components have in common that differ only in values which bear on no conflict.
struct Outline {
    rank: i64,
    prospect: Option<Prospect>,
    /// The shape in which it was last seen, and what it was there.
    shape: u32,
    present: Present,
}

struct Profile {
    next: Option<Next>,
    /// By the number of some claims.
    conflicts: Vec<u8>,
}

#[derive(Default)]
pub(super) struct Profiles {
    /// The number of an outline, by position and code, and by position and contents.
    by_code: Vec<Vec<u32>>,
    by_contents: FxHashMap<(u32, Vec<Value>), u32>,
    outlines: Vec<Outline>,
    /// By outline and shape.
    earlier: FxHashMap<(u32, u32), Present>,
    profiles: Vec<Profile>,
    claims: Numbering<Arc<Claims>>,
}

impl Profiles {
    #[inline]
    pub fn at(&mut self, moves: &mut MoveTable, context: Context, position: u32) -> Evaluated<Present> {
        let code = context.state[(moves.compiled.first_component + position) as usize];
        let number = self.outline(moves, context.footprints, position, code);
        match &self.outlines[number as usize] {
            outline if outline.shape == context.state[SHAPE_SLOT as usize] => Ok(outline.present),
            _ => self.in_new_shape(moves, context, position, number),
        }
    }

    #[inline]
    pub fn rank(&mut self, moves: &mut MoveTable, footprints: &Footprints, position: u32, code: u32) -> i64 {
        let number = self.outline(moves, footprints, position, code);
        self.outlines[number as usize].rank
    }

    /// None if the component's next transition cannot be told.
    #[inline]
    pub fn next(&self, profile: u32) -> Option<&Next> {
        self.profiles[profile as usize].next.as_ref()
    }

    /// The kinds of [conflict](super::profile::conflict) between a next transition that can be told and some claims.
    #[inline]
    pub fn conflict(&mut self, profile: u32, claims: u32) -> u8 {
        match self.profiles[profile as usize].conflicts.get(claims as usize) {
            Some(&known) if known != UNKNOWN => known,
            _ => self.new_conflict(profile, claims as usize),
        }
    }

    #[inline(never)]
    fn new_conflict(&mut self, profile: u32, claims: usize) -> u8 {
        let Profile { next, conflicts } = &mut self.profiles[profile as usize];
        let found = next.as_ref().expect("it can be told").conflict(&self.claims[claims]);
        if claims < MOST_CLAIMS {
            conflicts.resize(conflicts.len().max(claims + 1), UNKNOWN);
            conflicts[claims] = found;
        }
        found
    }

    #[inline]
    fn outline(&mut self, moves: &mut MoveTable, footprints: &Footprints, position: u32, code: u32) -> u32 {
        match self.by_code.get(position as usize).and_then(|codes| codes.get(code as usize)) {
            Some(&number) if number != NONE => number,
            _ => self.new_outline(moves, footprints, position, code),
        }
    }

    #[inline(never)]
    fn new_outline(
        &mut self,
        moves: &mut MoveTable,
        footprints: &Footprints,
        position: u32,
        code: u32,
    ) -> u32 {
        let compiled = moves.compiled;
        let component = moves.interpreter.coder.decode(compiled.first_component + position, code);
        let of_node = |node: NodeId| Value::count(node.as_u32());
        let contents = match &footprints.outlook {
            // Which channels a component uses next depends on all its variables.
            _ if compiled.has_names => vec![component],
            Some(outlook) => {
                let frames = outlook.frames(compiled, component).into_iter();
                let of_frame = |(node, values): (NodeId, Vec<_>)| {
                    std::iter::once(of_node(node)).chain(values.into_iter().map(|(_, value)| value))
                };
                frames.flat_map(of_frame).collect()
            }
            None => compiled.nodes_of(component).map(of_node).collect(),
        };
        let number = *self.by_contents.entry((position, contents)).or_insert_with(|| {
            let rank =
                compiled.nodes_of(component).next().map_or(0, |location| footprints.ranks[location].into());
            self.outlines.push(Outline { rank, prospect: None, shape: NONE, present: Present::default() });
            self.outlines.len() as u32 - 1
        });
        self.by_code.resize(self.by_code.len().max(position as usize + 1), Vec::new());
        let codes = &mut self.by_code[position as usize];
        codes.resize(codes.len().max(code as usize + 1), NONE);
        codes[code as usize] = number;
        number
    }

    #[inline(never)]
    fn in_new_shape(
        &mut self,
        moves: &mut MoveTable,
        context: Context,
        position: u32,
        number: u32,
    ) -> Evaluated<Present> {
        let shape = context.state[SHAPE_SLOT as usize];
        let outline = &mut self.outlines[number as usize];
        outline.present = match self.earlier.get(&(number, shape)) {
            Some(&known) => known,
            None => {
                let component = moves.interpreter.component(context.state, position);
                let prospect = (outline.prospect)
                    .get_or_insert_with(|| Prospect::of(moves.compiled, context.footprints, component));
                let (next, claims) = profile(moves, context, position, prospect)?;
                let present = Present {
                    profile: self.profiles.len() as u32,
                    claims: self.claims.number(Arc::new(claims)),
                    rank: outline.rank,
                };
                self.profiles.push(Profile { next, conflicts: Vec::new() });
                *self.earlier.entry((number, shape)).or_insert(present)
            }
        };
        outline.shape = shape;
        Ok(outline.present)
    }
}
