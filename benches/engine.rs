//! The stages from a model's text to its quotient, on the models of this folder.

use std::path::Path;
use std::sync::Arc;

use criterion::{BatchSize, Criterion, criterion_group, criterion_main};
use pahub_base::Budget;
use pahub_engine::Engine;
use pahub_ir::Model;
use pahub_lts::{Equivalence, Format, Lts, reduce};
use pahub_search::Threads;
use pahub_source::Sources;

fn translate(name: &str) -> Model {
    let mut sources = Sources::default();
    let file = sources
        .load(&Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("models/{name}.pic")))
        .expect("a bundled model");
    let options = pahub_pic_to_ir::Options { dialect: pahub_pic::Dialect::Pic, ..Default::default() };
    pahub_pic_to_ir::translate(&mut sources, file, &options, &mut Vec::new()).expect("a sound model")
}

fn bench(criterion: &mut Criterion) {
    let budget = Budget::default();
    let folder = tempfile::tempdir().expect("a folder");
    for name in ["scheduler", "balancer"] {
        let mut group = criterion.benchmark_group(name);
        let model = Arc::new(translate(name));
        let engine = || Engine::new(model.clone(), &Default::default()).expect("a first state");
        let (lts, _) = Threads::new(&engine(), &budget).collect().expect("a finite model");
        group.sample_size(10);
        group.bench_function("translate", |bencher| bencher.iter(|| translate(name)));
        group.bench_function("explore", |bencher| {
            bencher.iter(|| Threads::new(&engine(), &budget).count().figures.counts)
        });
        for equivalence in [Equivalence::Strong, Equivalence::Branching] {
            group.bench_function(format!("reduce {}", equivalence.name()), |bencher| {
                bencher.iter_batched(
                    || lts.clone(),
                    |lts| reduce(lts, equivalence, &budget),
                    BatchSize::PerIteration,
                );
            });
        }
        for (format, file) in [(Format::Aut, "model.aut"), (Format::Plts, "model.plts")] {
            let path = folder.path().join(file);
            lts.write(Some(&path), format, &Default::default(), &budget).expect("room on the disk");
            group.bench_function(format!("load {file}"), |bencher| {
                bencher.iter(|| Lts::read(Some(&path), &Default::default(), &budget))
            });
        }
    }
}

criterion_group!(benches, bench);
criterion_main!(benches);
