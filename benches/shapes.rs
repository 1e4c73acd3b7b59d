//! The shapes on which plain signature refinement is quadratic, at two sizes a factor of ten apart.

use criterion::{BatchSize, Criterion, criterion_group, criterion_main};
use pahub_base::Budget;
use pahub_ir::label::{Label, Spelling};
use pahub_lts::{Equivalence, Lts, Transition, reduce};

fn shapes(size: u32) -> [(&'static str, Lts); 6] {
    let build = |labels: u32, transitions: Vec<Transition>| {
        let visible = (0..labels).map(|index| Label::parse(&format!("a{index}")));
        let labels = [Label::internal(Spelling::Cadp)].into_iter().chain(visible).collect();
        Lts::from_chunks(0, size + 1, labels, vec![transitions]).expect("the sizes fit")
    };
    let mut word = vec![1];
    while word.len() <= size as usize {
        word = word.iter().flat_map(|&letter| &[1, 2][..3 - letter as usize]).copied().collect();
    }
    [
        ("chain", build(1, (0..size).map(|s| (s, 1, s + 1)).collect())),
        ("alternating", build(1, (0..size).map(|s| (s, s % 2, s + 1)).collect())),
        ("offers", build(size, (0..size).flat_map(|s| [(s, 0, s + 1), (s, s + 1, size)]).collect())),
        ("ladder", build(1, (0..size).flat_map(|s| [(s, 0, s + 1), (s, 1, s + 1)]).collect())),
        (
            "ladder-with-resets",
            build(2, (0..size).flat_map(|s| [(s, 0, s + 1), (s, 1, s + 1), (s, 2, 0)]).collect()),
        ),
        ("fibonacci", build(2, (0..=size).map(|s| (s, word[s as usize], (s + 1) % (size + 1))).collect())),
    ]
}

fn bench(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("reduce");
    let budget = Budget::default();
    group.sample_size(10);
    for size in [100_000, 1_000_000] {
        for (name, lts) in shapes(size) {
            for equivalence in [Equivalence::Strong, Equivalence::Branching, Equivalence::DivBranching] {
                group.bench_function(format!("{name}/{}/{size}", equivalence.name()), |bencher| {
                    bencher.iter_batched(
                        || lts.clone(),
                        |lts| reduce(lts, equivalence, &budget),
                        BatchSize::PerIteration,
                    );
                });
            }
        }
    }
}

criterion_group!(benches, bench);
criterion_main!(benches);
