//! The operations against their naive twins on lists of vectors, while garbage is collected as often as can be.

use std::collections::BTreeSet;

use dashu_int::UBig;
use fastrand::Rng;
use pahub_base::Budget;

use super::{Fallible, Forest, Set};
use crate::diagrams::{Effect, Path, Schedule, Teacher, Test, Touch, Weights};

const LEVELS: usize = 5;
const VALUES: u32 = 3;

type Vectors = BTreeSet<[u32; LEVELS]>;

fn all_vectors() -> impl Iterator<Item = [u32; LEVELS]> {
    let digits = |number: u32| std::array::from_fn(|level| number / VALUES.pow(level as u32) % VALUES);
    (0..VALUES.pow(LEVELS as u32)).map(digits)
}

fn path(rng: &mut Rng) -> Path {
    let mut levels = rng.choose_multiple(0..LEVELS as u32, 3);
    levels.truncate(rng.usize(1..=3));
    levels.sort_unstable();
    let touch = |level| {
        let (test, effect) = match rng.u8(..5) {
            0 => (Test::ANY, Effect::Set(rng.u32(..VALUES))),
            1 => (Test::exactly(rng.u32(..VALUES)), Effect::KEEP),
            2 => (Test::exactly(rng.u32(..VALUES)), Effect::Set(rng.u32(..VALUES))),
            3 => (Test { least: 1, most: u32::MAX }, Effect::Add(-1)),
            _ => (Test { least: 0, most: VALUES - 2 }, Effect::Add(1)),
        };
        Touch { level, test, effect }
    };
    levels.into_iter().map(touch).collect()
}

fn targets(paths: &[Path], source: [u32; LEVELS]) -> Vectors {
    let step = |mut vector: [u32; LEVELS], touch: &Touch| {
        let value = &mut vector[touch.level as usize];
        *value =
            touch.effect.apply(*value).filter(|_| (touch.test.least..=touch.test.most).contains(value))?;
        Some(vector)
    };
    paths.iter().filter_map(|path| path.iter().try_fold(source, step)).collect()
}

fn closure(mut vectors: Vectors, more: impl Fn(&Vectors) -> Vectors) -> Vectors {
    loop {
        let grown = &vectors | &more(&vectors);
        if grown == vectors {
            return vectors;
        }
        vectors = grown;
    }
}

fn set_of(forest: &mut Forest, vectors: &Vectors) -> Fallible<Set> {
    vectors.iter().try_fold(Set::empty(), |set, vector| {
        let one = forest.singleton(vector);
        forest.union(&set, &one)
    })
}

/// It teaches nothing, and has the garbage collected in the middle of saturation.
struct Collector;

impl Teacher for Collector {
    fn teach(&mut self, forest: &mut Forest, _: &mut Schedule, level: u32) -> Fallible {
        forest.take_fresh(level, &mut Vec::new());
        forest.is_collection_due = true;
        Ok(())
    }
}

#[test]
fn operations_agree_with_those_on_lists() -> Fallible {
    for seed in 0..60 {
        let rng = &mut Rng::with_seed(seed);
        let forest = &mut Forest::new(LEVELS, &Budget::default(), usize::MAX);
        let paths: Vec<Path> = (0..rng.usize(1..8)).map(|_| path(rng)).collect();
        let [few, many]: [Vectors; 2] =
            [2, 70].map(|share| all_vectors().filter(|_| rng.u8(..100) < share).collect());
        let after =
            |sources: &Vectors| sources.iter().flat_map(|&it| targets(&paths, it)).collect::<Vectors>();
        let before = |goal: &Vectors| {
            many.iter().copied().filter(|&it| !targets(&paths, it).is_disjoint(goal)).collect::<Vectors>()
        };
        let relation = forest.patterns.of_paths(paths.clone());
        let small = set_of(forest, &few)?;
        let large = set_of(forest, &many)?;
        let mut schedule = Schedule { depth: LEVELS as u32, ..Schedule::of(relation, &mut forest.patterns) };
        schedule.number = u32::MAX;
        schedule.levels.resize(LEVELS, Schedule::growing(1).levels.remove(0));
        let results = [
            (forest.explore(&small, &mut schedule, &mut Collector)?, closure(few.clone(), after)),
            (forest.union(&small, &large)?, &few | &many),
            (forest.intersection(&small, &large)?, &few & &many),
            (forest.difference(&large, &small)?, &many - &few),
            (forest.enabling(&large, relation)?, before(&all_vectors().collect())),
            (forest.image(&small, relation)?, after(&few)),
            (forest.preimage(&small, relation, &large)?, before(&few)),
            (forest.successors(&small, relation)?, closure(few.clone(), after)),
            (forest.predecessors(&small, relation, &large)?, closure(few.clone(), before)),
        ];
        for (operation, (found, due)) in results.iter().enumerate() {
            forest.is_collection_due = true;
            assert_eq!(*found, set_of(forest, due)?, "seed {seed}, operation {operation}");
            assert_eq!(forest.size(found, &Weights::default())?, UBig::from(due.len()));
        }
    }
    Ok(())
}
