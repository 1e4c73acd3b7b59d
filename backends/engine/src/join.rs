//! Joins the moves of a state's components by the rules of its shape.

use pahub_data::Evaluated;

use crate::Stepper;
use crate::cache::{EMPTY_LEAF, NONE};
use crate::firings::{Batch, Pile, Span, notice};
use crate::plan::Plan;
use crate::slots::SHAPE_SLOT;

/// What a state's components can do together.
#[derive(Default)]
pub(crate) struct Yield {
    pub firings: Pile,
    pub notices: u32,
    /// The components that have exited or are at a valid end.
    pub ended: usize,
    posts: Pile,
    wants: Pile,
}

impl Yield {
    #[inline]
    fn clear(&mut self) {
        self.firings.clear();
        self.posts.clear();
        self.wants.clear();
        (self.notices, self.ended) = (0, 0);
    }

    #[inline(always)]
    fn add(&mut self, batch: &Batch) {
        self.firings.add(batch.firings);
        self.wants.add(batch.wants);
    }
}

/// The posts of the state in hand, as a linked list for each port.
#[derive(Default)]
pub(crate) struct Ports {
    heads: Vec<Link>,
    links: Vec<Link>,
}

/// A head has the signatures of all its posts.
#[derive(Clone, Copy)]
struct Link {
    signature: u64,
    next: u32,
}

const NO_POSTS: Link = Link { signature: 0, next: NONE };

impl Stepper<'_> {
    /// Finds all firings. With `TRACED`, the slots that they depend on are noted for the run in hand.
    #[inline]
    pub(crate) fn join<const TRACED: bool>(
        &mut self,
        state: &[u32],
        plan: &Plan,
        out: &mut Yield,
    ) -> Evaluated<()> {
        out.clear();
        self.cache.routed[EMPTY_LEAF as usize].shape = state[SHAPE_SLOT as usize];
        for &position in &plan.components {
            self.gather::<TRACED>(state, plan, position, out)?;
        }
        if out.wants.is_empty() { Ok(()) } else { self.meet(plan, out) }
    }

    /// Finds at least the firings in which a position plays the first role, and looks at few others.
    pub(crate) fn join_led_by(
        &mut self,
        leader: u32,
        state: &[u32],
        plan: &Plan,
        out: &mut Yield,
    ) -> Evaluated<()> {
        out.clear();
        self.cache.routed[EMPTY_LEAF as usize].shape = state[SHAPE_SLOT as usize];
        self.gather::<true>(state, plan, leader, out)?;
        let mut others = self.spare_yields.pop().unwrap_or_default();
        others.clear();
        let mut partners = std::mem::take(&mut self.spare_positions);
        let joints =
            out.wants.iter().map(|&want| &plan.joints[self.firings.wants[want as usize].joint as usize]);
        let ports = joints.flat_map(|joint| joint.ports.iter().skip(1));
        partners.clear();
        partners.extend(ports.flat_map(|&port| &plan.ports[port as usize].players));
        partners.sort_unstable();
        partners.dedup();
        for &partner in partners.iter().filter(|&&partner| partner != leader) {
            self.gather::<true>(state, plan, partner, &mut others)?;
        }
        let has_rivals = !partners.is_empty() && (out.notices | others.notices) & notice::UNLESS != 0;
        others.posts.iter().for_each(|&first| out.posts.add(Span { first, count: 1 }));
        self.spare_positions = partners;
        self.spare_yields.push(others);
        match has_rivals {
            true => self.join::<true>(state, plan, out),
            false => self.meet(plan, out),
        }
    }

    #[inline(always)]
    fn gather<const TRACED: bool>(
        &mut self,
        state: &[u32],
        plan: &Plan,
        position: u32,
        out: &mut Yield,
    ) -> Evaluated<()> {
        let trees = self.trees_of::<TRACED>(state, position);
        let shape = state[SHAPE_SLOT as usize];
        let mut notices = 0;
        for tree in trees.numbers() {
            let leaf = self.leaf_of::<TRACED>(state, position, trees, tree)?;
            let mut routed = &self.cache.routed[leaf as usize];
            if routed.shape != shape {
                self.route(plan, shape, position, leaf)?;
                routed = &self.cache.routed[leaf as usize];
            }
            notices |= routed.batch.notices;
            out.firings.add(routed.batch.firings);
            if !plan.ports.is_empty() || routed.batch.wants.count != 0 {
                out.wants.add(routed.batch.wants);
                out.posts.add(routed.posts);
            }
        }
        out.notices |= notices;
        out.ended += usize::from(notices & notice::ENDS != 0);
        Ok(())
    }

    fn meet(&mut self, plan: &Plan, out: &mut Yield) -> Evaluated<()> {
        let Ports { heads, links } = &mut self.ports;
        if heads.len() < plan.ports.len() {
            heads.resize(plan.ports.len(), NO_POSTS);
        }
        if links.len() < out.posts.len() {
            links.resize(out.posts.len(), NO_POSTS);
        }
        for (index, (&post, link)) in out.posts.iter().zip(links).enumerate().rev() {
            let post = &self.firings.posts[post as usize];
            let head = &mut heads[post.port as usize];
            *link = Link { signature: post.signature, next: head.next };
            *head = Link { signature: head.signature | post.signature, next: index as u32 };
        }
        let result = self.serve_wants(plan, out);
        for &post in out.posts.iter() {
            self.ports.heads[self.firings.posts[post as usize].port as usize] = NO_POSTS;
        }
        result
    }

    #[inline(always)]
    fn serve_wants(&mut self, plan: &Plan, out: &mut Yield) -> Evaluated<()> {
        let mut served = 0;
        while let Some(&number) = out.wants.get(served) {
            served += 1;
            let want = &self.firings.wants[number as usize];
            let Some(head) = self.ports.heads.get(want.port as usize) else {
                self.add_meeting(plan, number, NONE, out)?;
                continue;
            };
            let lacks_player = || {
                let later = &plan.joints[want.joint as usize].ports[want.filled as usize + 1..];
                later.iter().any(|&port| self.ports.heads[port as usize].next == NONE)
            };
            if head.signature & want.signature == 0 || !want.is_last && lacks_player() {
                continue;
            }
            let signature = want.signature;
            let mut index = head.next as usize;
            while let Some(&link) = self.ports.links.get(index) {
                if link.signature & signature != 0 {
                    self.add_meeting(plan, number, out.posts[index], out)?;
                }
                index = link.next as usize;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn add_meeting(&mut self, plan: &Plan, want: u32, post: u32, out: &mut Yield) -> Evaluated<()> {
        let key = u64::from(want) << 32 | u64::from(post);
        let batch = match self.firings.meetings.get(&key) {
            Some(batch) if batch.notices & notice::BY_NAMES == 0 => *batch,
            known => self.unusual_meeting(plan, key, known.is_some())?,
        };
        out.add(&batch);
        out.notices |= batch.notices;
        Ok(())
    }

    #[inline(never)]
    fn unusual_meeting(&mut self, plan: &Plan, key: u64, by_names: bool) -> Evaluated<Batch> {
        if by_names {
            let names = self.known_names();
            if let Some(&batch) = self.firings.meetings_by_names.get(&(key, names)) {
                return Ok(batch);
            }
        }
        self.names.was_consulted = false;
        let mut batch = self.negotiate_meeting(plan, (key >> 32) as u32, key as u32)?;
        if self.names.was_consulted {
            batch.notices |= notice::BY_NAMES;
            let names = self.known_names();
            self.firings.meetings_by_names.insert((key, names), batch);
        }
        self.firings.meetings.insert(key, batch);
        Ok(batch)
    }
}
