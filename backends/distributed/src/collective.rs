//! What all workers do together. Each of them must make the same calls in the same order.

use bytemuck::{Pod, bytes_of, pod_collect_to_vec};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Done, Mesh};

/// A worker sends so many items at a time, which bounds the memory that they take on their way.
const BATCH: usize = 1 << 15;

pub(crate) fn encoded(value: &impl Serialize) -> Vec<u8> {
    postcard::to_allocvec(value).expect("lists have known lengths")
}

pub(crate) fn decoded<T: DeserializeOwned>(bytes: &[u8]) -> T {
    postcard::from_bytes(bytes).expect("this version encoded it")
}

impl Mesh<'_> {
    /// All workers, from this one on. Its own parcel is there at once, and the others' arrive meanwhile.
    pub(crate) fn in_turn(&self) -> impl Iterator<Item = usize> + use<> {
        (self.me..self.workers).chain(0..self.me)
    }

    /// The number by which all workers know one of this worker's states.
    #[inline]
    pub(crate) fn global(&self, index: u32) -> u32 {
        index * self.workers as u32 + self.me as u32
    }

    /// The worker that has a state, and its index there.
    #[inline]
    pub(crate) fn locator(&self) -> impl Fn(u32) -> (usize, u32) + Copy + use<> {
        let workers = self.workers as u32;
        move |global| ((global % workers) as usize, global / workers)
    }

    pub(crate) fn announce(&mut self, value: &impl Serialize) {
        let bytes = encoded(value);
        (0..self.workers).for_each(|to| self.post(to, bytes.clone()));
        self.flush();
    }

    /// What each worker has announced.
    pub(crate) fn announcements<T: DeserializeOwned>(&mut self) -> Done<Vec<T>> {
        (0..self.workers).map(|from| Ok(decoded(&self.receive(from)?))).collect()
    }

    /// Gives each worker's value to all.
    pub(crate) fn share<T: Serialize + DeserializeOwned>(&mut self, value: &T) -> Done<Vec<T>> {
        self.announce(value);
        self.announcements()
    }

    pub fn sum(&mut self, count: usize) -> Done<u64> {
        Ok(self.share(&(count as u64))?.into_iter().sum())
    }

    /// Sends the next batch of items, and gives the bytes that each worker has sent here. True if any has more.
    fn trade<M: Pod>(
        &mut self,
        items: &mut impl Iterator<Item = (usize, M)>,
        mut take: impl FnMut(&mut Self, usize, &[u8]) -> Done,
    ) -> Done<bool> {
        self.check()?;
        let mut parcels = vec![Vec::new(); self.workers];
        let mut count = 0;
        items.by_ref().take(BATCH).for_each(|(to, item)| {
            parcels[to].extend_from_slice(bytes_of(&item));
            count += 1;
        });
        for (to, mut parcel) in parcels.into_iter().enumerate() {
            parcel.push(u8::from(count == BATCH));
            self.post(to, parcel);
        }
        self.flush();
        self.in_turn().try_fold(false, |has_more, from| {
            let mut parcel = self.receive(from)?;
            let has_more = has_more | (parcel.pop() == Some(1));
            take(self, from, &parcel).map(|()| has_more)
        })
    }

    /// Sends each item to its worker, which takes it. Those of one sender keep their order.
    pub(crate) fn scatter<M: Pod>(
        &mut self,
        items: impl Iterator<Item = (usize, M)>,
        mut take: impl FnMut(&[M]) -> Done,
    ) -> Done {
        let mut items = items.fuse();
        while self.trade(&mut items, |_, _, bytes| take(&pod_collect_to_vec(bytes)))? {}
        Ok(())
    }

    /// Puts each question to its worker, and hears the answer together with the question's own token.
    pub(crate) fn consult<T, Q: Pod>(
        &mut self,
        questions: impl Iterator<Item = (T, usize, Q)>,
        mut answer: impl FnMut(&[Q], &mut Vec<u32>) -> Done,
        mut hear: impl FnMut(T, u32),
    ) -> Done {
        let mut tokens: Vec<Vec<T>> = (0..self.workers).map(|_| Vec::new()).collect();
        let mut questions = questions.fuse();
        let mut answers = Vec::new();
        let mut has_more = true;
        while has_more {
            let mut items = questions.by_ref().map(|(token, to, question)| {
                tokens[to].push(token);
                (to, question)
            });
            has_more = self.trade(&mut items, |mesh, from, bytes| {
                answers.clear();
                answer(&pod_collect_to_vec(bytes), &mut answers)?;
                mesh.reply(from, &answers);
                Ok(())
            })?;
            for from in self.in_turn() {
                tokens[from]
                    .drain(..)
                    .zip(self.replies(from)?)
                    .for_each(|(token, answer)| hear(token, answer));
            }
        }
        Ok(())
    }

    /// Like [`Self::consult`], where each answer stands alone.
    pub(crate) fn look_up<T, Q: Pod>(
        &mut self,
        questions: impl Iterator<Item = (T, usize, Q)>,
        answer: impl Fn(Q) -> u32,
        hear: impl FnMut(T, u32),
    ) -> Done {
        let answer_all = |questions: &[Q], answers: &mut Vec<u32>| {
            answers.extend(questions.iter().map(|&question| answer(question)));
            Ok(())
        };
        self.consult(questions, answer_all, hear)
    }

    pub(crate) fn reply(&mut self, to: usize, answers: &[u32]) {
        self.post(to, bytemuck::cast_slice(answers).to_vec());
        self.flush();
    }

    pub(crate) fn replies(&mut self, from: usize) -> Done<Vec<u32>> {
        Ok(pod_collect_to_vec(&self.receive(from)?))
    }
}
