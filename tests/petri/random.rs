//! Random symmetric nets, against an explorer that tries every binding.

use std::collections::HashSet;

use fastrand::Rng;

use super::json;
use super::pnml::{arc, label, net, term};
use crate::common::twins_agree;

/// Every place holds pairs of numbers below `SIZE`.
const SIZE: usize = 3;
const PLACES: usize = 3;
const VARIABLES: usize = 3;

#[derive(Clone, Copy)]
enum Atom {
    Constant(usize),
    Variable(usize),
    Next(usize),
}

type Token = (usize, [Atom; 2]);

/// It gives as many tokens as it takes, and needs two atoms to differ.
struct Transition {
    sides: [Vec<Token>; 2],
    guard: [Atom; 2],
}

impl Atom {
    fn random(rng: &mut Rng) -> Atom {
        match rng.u8(..6) {
            0 => Atom::Constant(rng.usize(..SIZE)),
            1 => Atom::Next(rng.usize(..VARIABLES)),
            _ => Atom::Variable(rng.usize(..VARIABLES)),
        }
    }

    fn value(self, binding: usize) -> usize {
        match self {
            Atom::Constant(value) => value,
            Atom::Variable(variable) => binding / SIZE.pow(variable as u32) % SIZE,
            Atom::Next(variable) => (Atom::Variable(variable).value(binding) + 1) % SIZE,
        }
    }

    fn xml(self) -> String {
        match self {
            Atom::Constant(value) => format!("<finiteintrangeconstant value='{value}'/>"),
            Atom::Variable(variable) => format!("<variable refvariable='v{variable}'/>"),
            Atom::Next(variable) => term("successor", &[&Atom::Variable(variable).xml()]),
        }
    }
}

fn cell((place, [first, second]): &Token, binding: usize) -> usize {
    (place * SIZE + first.value(binding)) * SIZE + second.value(binding)
}

fn naive_size(initial: &[Token], transitions: &[Transition]) -> [usize; 2] {
    let mut first = [0i8; PLACES * SIZE * SIZE];
    initial.iter().for_each(|token| first[cell(token, 0)] += 1);
    let mut seen = HashSet::from([first]);
    let mut pending = vec![first];
    let mut edges = 0;
    while let Some(marking) = pending.pop() {
        for Transition { sides: [taken, given], guard } in transitions {
            // Bindings that give every atom the same value differ only in variables that do not occur.
            let atoms = || taken.iter().chain(given).flat_map(|token| token.1).chain(*guard);
            let mut tried = HashSet::new();
            for binding in 0..SIZE.pow(VARIABLES as u32) {
                let mut next = marking;
                taken.iter().for_each(|token| next[cell(token, binding)] -= 1);
                if next.iter().all(|&count| count >= 0)
                    && guard[0].value(binding) != guard[1].value(binding)
                    && tried.insert(atoms().map(|atom| atom.value(binding)).collect::<Vec<_>>())
                {
                    given.iter().for_each(|token| next[cell(token, binding)] += 1);
                    pending.extend(seen.insert(next).then_some(next));
                    edges += 1;
                }
            }
        }
    }
    [seen.len(), edges]
}

fn file(initial: &[Token], transitions: &[Transition]) -> String {
    let pair = |name, atoms: [Atom; 2]| term(name, &[&atoms[0].xml(), &atoms[1].xml()]);
    let range = format!("<finiteintrange start='0' end='{}'/>", SIZE - 1);
    let variables: String =
        (0..VARIABLES).map(|at| format!("<variabledecl id='v{at}'>{range}</variabledecl>")).collect();
    let mut body = label("declaration", &format!("<declarations>{variables}</declarations>"));
    for place in 0..PLACES {
        let tokens: Vec<String> =
            initial.iter().filter(|token| token.0 == place).map(|token| pair("tuple", token.1)).collect();
        let marking =
            label("hlinitialMarking", &term("add", &tokens.iter().map(String::as_str).collect::<Vec<_>>()));
        let sort = label("type", &format!("<productsort>{range}{range}</productsort>"));
        body += &format!("<place id='p{place}'>{sort}{marking}</place>");
    }
    for (number, Transition { sides, guard }) in transitions.iter().enumerate() {
        let id = format!("t{number}");
        body += &format!(
            "<transition id='{id}'>{}</transition>",
            label("condition", &pair("inequality", *guard))
        );
        for (is_output, (place, atoms)) in
            [false, true].into_iter().zip(sides).flat_map(|(side, all)| all.iter().map(move |it| (side, it)))
        {
            let place = format!("p{place}");
            let inscription = label("hlinscription", &pair("tuple", *atoms));
            body += &if is_output { arc(&id, &place, &inscription) } else { arc(&place, &id, &inscription) };
        }
    }
    net(&body)
}

#[test]
fn binding_from_tokens_finds_what_trying_every_binding_does() {
    let mut edges = 0;
    let mut twins = 0;
    for seed in 0..60 {
        let mut rng = Rng::with_seed(seed);
        let constant = |rng: &mut Rng| (rng.usize(..2), [(); 2].map(|()| Atom::Constant(rng.usize(..SIZE))));
        let initial: Vec<Token> = (0..rng.usize(3..6)).map(|_| constant(&mut rng)).collect();
        let transition = |_| {
            let count = rng.usize(1..3);
            let mut token = |_| (rng.usize(..PLACES), [(); 2].map(|()| Atom::random(&mut rng)));
            let sides = [(); 2].map(|()| (0..count).map(&mut token).collect());
            Transition { sides, guard: [(); 2].map(|()| Atom::random(&mut rng)) }
        };
        let transitions: Vec<Transition> = (0..5).map(transition).collect();
        let report = json("n.pnml", &file(&initial, &transitions), "explore");
        let size = naive_size(&initial, &transitions);
        assert_eq!([&report["states"], &report["transitions"]], size, "seed {seed}");
        edges += size[1];
        crate::symbolic::counts_agree("n.pnml", &file(&initial, &transitions));
        if seed % 4 == 0 {
            twins += usize::from(twins_agree("n.pnml", &file(&initial, &transitions), &[]));
        }
    }
    assert!(twins > 7, "only {twins} nets are small enough for the naive interpreter of the IR");
    assert!(edges > 10_000, "the nets are too small to show much: {edges}");
}
