//! A worker's share of a graph, and its ways from and to a file.

use std::path::Path;

use pahub_base::{Limit, Numbering, Progress, Stop};
use pahub_ir::label::Label;
use pahub_lts::{Edge, Lts, Part, Relabelling, Transition, Writer};

use crate::{Done, Mesh, Trouble};

const WRITTEN_AT_ONCE: usize = 1 << 12;

/// The rows of a worker's states. With `w` workers, state `i` of worker `k` is known to all as `i * w + k`.
pub struct Shard {
    /// It is 0, unless the graph comes from a file.
    pub(crate) initial: u32,
    /// They are the same on all workers. Only the first is internal.
    pub(crate) labels: Vec<Label>,
    pub(crate) offsets: Vec<u32>,
    pub(crate) edges: Vec<Edge>,
}

impl Default for Shard {
    fn default() -> Shard {
        Shard { initial: 0, labels: Vec::new(), offsets: vec![0], edges: Vec::new() }
    }
}

impl Shard {
    pub(crate) fn states(&self) -> std::ops::Range<u32> {
        0..self.offsets.len() as u32 - 1
    }

    #[inline]
    pub(crate) fn row(&self, state: u32) -> &[Edge] {
        &self.edges[self.offsets[state as usize] as usize..self.offsets[state as usize + 1] as usize]
    }

    pub(crate) fn end_row(&mut self) -> Result<(), Stop> {
        self.offsets.push(u32::try_from(self.edges.len()).map_err(|_| Limit::Size)?);
        Ok(())
    }

    /// Empties the other rows, and gives their memory back.
    pub(crate) fn keep_rows(&mut self, is_kept: impl Fn(usize) -> bool) {
        let mut start = 0;
        let mut kept = 0;
        for (state, end) in self.offsets[1..].iter_mut().enumerate() {
            if is_kept(state) {
                self.edges.copy_within(start as usize..*end as usize, kept as usize);
                kept += *end - start;
            }
            start = std::mem::replace(end, kept);
        }
        self.edges.truncate(kept as usize);
        self.edges.shrink_to_fit();
    }

    pub fn counts(&self, mesh: &mut Mesh) -> Done<Progress> {
        Ok(Progress { states: mesh.sum(self.states().len())?, transitions: mesh.sum(self.edges.len())? })
    }

    /// Turns this worker's own numbers for labels into those of all.
    pub(crate) fn with_agreed_labels(mut self, mesh: &mut Mesh) -> Done<Shard> {
        let own: Vec<String> = self.labels[1..].iter().map(|label| label.text().to_owned()).collect();
        let mut all = mesh.share(&own)?.concat();
        all.sort_unstable();
        all.dedup();
        let place = |text| 1 + all.partition_point(|other| other < text) as u32;
        let numbers: Vec<u32> = [0].into_iter().chain(own.iter().map(place)).collect();
        self.edges.iter_mut().for_each(|edge| edge.label = numbers[edge.label as usize]);
        self.labels.splice(1.., all.iter().map(|text| Label::parse(text)));
        Ok(self)
    }

    /// The reachable part of an LTS, whose rows `scan` shows in order. It gives the initial state.
    pub fn of_rows(
        mesh: &mut Mesh,
        relabelling: &Relabelling,
        scan: impl FnOnce(&mut dyn FnMut(u32, &Lts) -> Result<(), Stop>) -> Done<u32>,
    ) -> Done<Shard> {
        let mut shard = Shard::default();
        let mut numbers = Numbering::default();
        let mut fingerprint = crc32fast::Hasher::new();
        let me = mesh.me;
        let locate = mesh.locator();
        shard.initial = scan(&mut |first, rows| {
            let mut number = |label| numbers.number(label);
            let own: Vec<Option<u32>> =
                rows.labels().iter().map(|label| relabelling.apply(label).map(&mut number)).collect();
            rows.labels().iter().for_each(|label| fingerprint.update(label.text().as_bytes()));
            let words: Vec<[u32; 3]> = rows.transitions().map(<[u32; 3]>::from).collect();
            fingerprint.update(bytemuck::cast_slice(&words));
            for state in rows.states().filter(|state| locate(first + state).0 == me) {
                let kept = |edge: &Edge| Some(Edge { label: own[edge.label as usize]?, ..*edge });
                shard.edges.extend(rows.outgoing(state).iter().filter_map(kept));
                shard.end_row()?;
            }
            Ok(())
        })?;
        shard.labels = numbers.to_vec();
        let own = (fingerprint.finalize(), shard.initial);
        if let Some(worker) = mesh.share(&own)?.iter().position(|&other| other != own) {
            return Err(Trouble::Error(format!("process {} has read another LTS", worker / mesh.threads)));
        }
        shard.reachable(mesh)
    }

    fn reachable(mut self, mesh: &mut Mesh) -> Done<Shard> {
        let locate = mesh.locator();
        let mut is_reached = vec![false; self.states().len()];
        let (owner, initial) = locate(self.initial);
        let mut front = Vec::from_iter((owner == mesh.me).then_some(initial));
        front.iter().for_each(|&state| is_reached[state as usize] = true);
        while mesh.sum(front.len())? > 0 {
            let edges = std::mem::take(&mut front).into_iter().flat_map(|state| self.row(state));
            mesh.scatter(edges.map(|edge| locate(edge.target)), |targets| {
                front.extend(
                    targets
                        .iter()
                        .filter(|&&state| !std::mem::replace(&mut is_reached[state as usize], true)),
                );
                Ok(())
            })?;
        }
        self.keep_rows(|state| is_reached[state]);
        let mut numbers = Vec::new();
        let ends = self.offsets.split_off(1);
        for (end, is_reached) in ends.into_iter().zip(is_reached) {
            numbers.push(mesh.global(self.states().end));
            self.offsets.extend(is_reached.then_some(end));
        }
        let states = self.edges.iter_mut().map(|edge| &mut edge.target).chain([&mut self.initial]);
        let questions =
            states.map(|state| (locate(*state), state)).map(|((to, index), state)| (state, to, index));
        mesh.look_up(questions, |index| numbers[index as usize], |state, number| *state = number)?;
        Ok(self)
    }

    /// The number of the first state of each worker in a file, and last the number of all.
    fn bases(&self, mesh: &mut Mesh) -> Done<Vec<u32>> {
        let mut bases = vec![0];
        mesh.share(&self.states().end)?
            .into_iter()
            .for_each(|count| bases.push(bases[bases.len() - 1] + count));
        Ok(bases)
    }

    fn transitions<'s>(
        &'s self,
        mesh: &Mesh,
        bases: &'s [u32],
    ) -> impl Iterator<Item = Transition> + use<'s> {
        let locate = mesh.locator();
        let first = bases[mesh.me];
        self.states().flat_map(move |state| {
            self.row(state).iter().map(move |edge| {
                let (owner, index) = locate(edge.target);
                (first + state, edge.label, bases[owner] + index)
            })
        })
    }

    /// Streams all transitions to worker 0, in the order of their sources.
    pub fn funnel(&self, mesh: &mut Mesh, mut take: impl FnMut(&[Transition], &[Label]) -> Done) -> Done {
        mesh.budget.begin("writing");
        let bases = self.bases(mesh)?;
        for turn in 0..mesh.workers {
            let own = self.transitions(mesh, &bases).take(if turn == mesh.me { usize::MAX } else { 0 });
            mesh.scatter(own.map(|transition| (0, <[u32; 3]>::from(transition))), |batch| {
                take(&Vec::from_iter(batch.iter().map(|&words| words.into())), &self.labels)
            })?;
        }
        Ok(())
    }

    /// The whole graph on worker 0, for one that is small.
    pub fn gather(self, mesh: &mut Mesh) -> Done<Option<Lts>> {
        let states = self.counts(mesh)?.states as u32;
        let mut chunks = Vec::new();
        self.funnel(mesh, |transitions, _| {
            chunks.push(transitions.to_vec());
            Ok(())
        })?;
        Ok((mesh.me == 0).then(|| Lts::from_chunks(0, states, self.labels, chunks)).transpose()?)
    }

    /// Each worker writes its part of a `.plts` file, and worker 0 the index. Parts have new names in every run, so
    /// an earlier file stays whole until the index replaces it.
    pub fn write_parts(&self, mesh: &mut Mesh, path: &Path) -> Done {
        mesh.budget.begin("writing");
        let bases = self.bases(mesh)?;
        let run = mesh.share(&fastrand::u32(..))?[0];
        let stem = path.file_name().unwrap_or_default().to_string_lossy();
        let name = |worker: usize| format!("{stem}.{run:08x}-{worker}");
        let own = path.with_file_name(name(mesh.me));
        let written = self.write_part(mesh, &own, path, &bases).and_then(|checksum| mesh.share(&checksum));
        let indexed = written.and_then(|checksums| {
            let part = |(worker, checksum)| Part { name: name(worker), checksum };
            let parts: Vec<Part> = checksums.into_iter().enumerate().map(part).collect();
            let index = (mesh.me == 0).then(|| pahub_lts::write_index(path, &parts, bases[mesh.workers]));
            index.transpose().map(drop).map_err(|error| Trouble::of_file(path, error))
        });
        indexed.inspect_err(|_| _ = std::fs::remove_file(&own))
    }

    fn write_part(&self, mesh: &mut Mesh, path: &Path, index: &Path, bases: &[u32]) -> Done<u32> {
        let failed = |error| Trouble::of_file(path, error);
        let mut writer = Writer::create_part(path, index, bases[mesh.me]).map_err(failed)?;
        let mut transitions = self.transitions(mesh, bases).peekable();
        while transitions.peek().is_some() {
            writer
                .push(&Vec::from_iter(transitions.by_ref().take(WRITTEN_AT_ONCE)), &self.labels)
                .map_err(failed)?;
            mesh.check()?;
        }
        writer.finish_part(bases[mesh.me + 1]).map_err(failed)
    }
}
