//! Which slot lies at which level, and what an attempt takes for granted. It starts again if the model outgrows that.

use pahub_engine::groups::SHAPE;

#[derive(Clone)]
pub(super) struct Layout {
    /// By level. The shape has a level only if it is known to change.
    pub slots: Vec<u32>,
    /// The highest priority that a step is known to have.
    pub top_priority: i32,
    pub first_component: u32,
    initial_shape: u32,
    /// By slot.
    levels: Vec<Option<u32>>,
}

impl Layout {
    pub fn new(slots: Vec<u32>, top_priority: i32, first_component: u32, initial_shape: u32) -> Layout {
        let mut levels = vec![None; slots.iter().max().map_or(0, |&last| last as usize + 1)];
        (0..).zip(&slots).for_each(|(level, &slot)| levels[slot as usize] = Some(level));
        Layout { slots, top_priority, first_component, initial_shape, levels }
    }

    /// The number of the slots of a state.
    pub fn width(&self) -> usize {
        self.levels.len()
    }

    pub fn positions(&self) -> u32 {
        self.width() as u32 - self.first_component
    }

    pub fn level(&self, slot: u32) -> Option<u32> {
        *self.levels.get(slot as usize)?
    }

    /// The code of a slot that has no level.
    pub fn fixed_code(&self, slot: u32) -> u32 {
        if slot == SHAPE { self.initial_shape } else { 0 }
    }

    pub fn vector(&self, state: &[u32]) -> Vec<u32> {
        self.slots.iter().map(|&slot| state.get(slot as usize).copied().unwrap_or(0)).collect()
    }

    pub fn state(&self, vector: &[u32]) -> Vec<u32> {
        let code = |(slot, level): (u32, &Option<u32>)| {
            level.map_or(self.fixed_code(slot), |it| vector[it as usize])
        };
        (0..).zip(&self.levels).map(code).collect()
    }

    /// The layout in which a slot has a level too. Every step reads the shape, so that stays at the bottom, where it makes
    /// no step begin higher. The components grow by half, so that a model which starts many needs few new starts.
    pub fn with_slot(&self, slot: u32) -> Layout {
        let wanted = (slot + 1).max(self.width() as u32 + self.positions() / 2);
        let new = (self.width() as u32..wanted).filter(|_| slot != SHAPE);
        let slots =
            self.slots.iter().copied().filter(|&own| own != SHAPE).chain(new).chain([SHAPE]).collect();
        Layout::new(slots, self.top_priority, self.first_component, self.initial_shape)
    }
}
