//! A partition of some numbers that is refined in time proportional to those marked (Valmari and Lehtinen, 2008).

use pahub_base::memory::prefer_huge_pages;

use crate::structure::NONE;

#[derive(Clone, Copy)]
struct Place {
    class: u32,
    position: u32,
}

/// A range of `members`, with the marked ones first.
#[derive(Clone, Copy)]
struct Stretch {
    start: u32,
    marked_end: u32,
    end: u32,
}

pub(super) struct Classes {
    places: Vec<Place>,
    members: Vec<u32>,
    stretches: Vec<Stretch>,
    touched: Vec<u32>,
}

impl Classes {
    /// At first no number below `bound` is in any class.
    pub(super) fn new(bound: usize) -> Classes {
        let mut places = Vec::with_capacity(bound);
        let members = Vec::with_capacity(bound);
        let stretches = Vec::with_capacity(bound);
        prefer_huge_pages(&places);
        prefer_huge_pages(&members);
        prefer_huge_pages(&stretches);
        places.resize(bound, Place { class: NONE, position: 0 });
        Classes { places, members, stretches, touched: Vec::new() }
    }

    /// Makes a class of numbers that were in none. Classes are numbered in the order in which they arise.
    pub(super) fn add(&mut self, members: impl Iterator<Item = u32>) -> u32 {
        let class = self.stretches.len() as u32;
        let start = self.members.len() as u32;
        for member in members {
            self.places[member as usize] = Place { class, position: self.members.len() as u32 };
            self.members.push(member);
        }
        self.stretches.push(Stretch { start, marked_end: start, end: self.members.len() as u32 });
        class
    }

    pub(super) fn of(&self, member: u32) -> u32 {
        self.places[member as usize].class
    }

    pub(super) fn members(&self, class: u32) -> &[u32] {
        let Stretch { start, end, .. } = self.stretches[class as usize];
        &self.members[start as usize..end as usize]
    }

    /// A number that is in no class is left alone.
    pub(super) fn mark(&mut self, member: u32) {
        let Place { class, position } = self.places[member as usize];
        let Some(stretch) = self.stretches.get_mut(class as usize) else { return };
        if position < stretch.marked_end || stretch.end - stretch.start == 1 {
            return;
        }
        if stretch.marked_end == stretch.start {
            self.touched.push(class);
        }
        let displaced = std::mem::replace(&mut self.members[stretch.marked_end as usize], member);
        self.members[position as usize] = displaced;
        self.places[displaced as usize].position = position;
        self.places[member as usize].position = stretch.marked_end;
        stretch.marked_end += 1;
    }

    /// Makes a new class of the marked members of some class that also has others. Gives the old and the new one.
    pub(super) fn split_next(&mut self) -> Option<(u32, u32)> {
        loop {
            let old = self.touched.pop()?;
            let new = self.stretches.len() as u32;
            let stretch = &mut self.stretches[old as usize];
            let Stretch { start, marked_end, end } = *stretch;
            if marked_end == end {
                stretch.marked_end = start;
                continue;
            }
            stretch.start = marked_end;
            self.stretches.push(Stretch { start, marked_end: start, end: marked_end });
            for &member in &self.members[start as usize..marked_end as usize] {
                self.places[member as usize].class = new;
            }
            return Some((old, new));
        }
    }
}
