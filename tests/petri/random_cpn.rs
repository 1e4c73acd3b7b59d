//! Random nets of CPN Tools. Each inscription is written twice: in ML, and as a function of the binding.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::cpn::{file, label, page, place, transition};
use super::interpreter::{Binding, Marking, agrees};

/// `k` is 1, 2 or 3, and `x` and `y` are the positions of `a`, `b` and `c`.
#[derive(Clone, Copy)]
struct Values {
    k: usize,
    ok: bool,
    x: usize,
    y: usize,
}

/// A text, and the positions of the colours of its tokens.
type Inscription = (&'static str, fn(Values) -> Vec<usize>);
type Guard = (&'static str, fn(Values) -> bool);

const DECLARATIONS: &str =
    "fun next a = b | next b = c | next c = a; fun others v = filter (fn w => w <> v) (E.all ())";

const ON_E: &[Inscription] = &[
    ("x", |v| vec![v.x]),
    ("y", |v| vec![v.y]),
    ("b", |_| vec![1]),
    ("next x", |v| vec![(v.x + 1) % 3]),
    ("1`x ++ 1`y", |v| vec![v.x, v.y]),
    ("2`x", |v| vec![v.x; 2]),
    ("(k - 2)`y", |v| vec![v.y; v.k.saturating_sub(2)]),
    ("if ok then 1`x else empty", |v| vec![v.x; v.ok.into()]),
    ("[x <> y] % c", |v| vec![2; (v.x != v.y).into()]),
    ("E.all () -- 1`x", |v| vec![(v.x + 1) % 3, (v.x + 2) % 3]),
    ("List.nth (others a, k - 1) handle Subscript => a", |v| vec![v.k % 3]),
    ("case (x, ok) of (a, true) => c | (v, _) => v", |v| vec![if v.x == 0 && v.ok { 2 } else { v.x }]),
];

const ON_PAIR: &[Inscription] = &[
    ("(x, k)", |v| vec![3 * v.x + v.k - 1]),
    ("(y, 1)", |v| vec![3 * v.y]),
    ("(next y, k mod 3 + 1)", |v| vec![3 * ((v.y + 1) % 3) + v.k % 3]),
    ("1`(x, k) ++ 1`(y, k)", |v| vec![3 * v.x + v.k - 1, 3 * v.y + v.k - 1]),
    ("PAIR.mult (1`x, [ok] // 1`2)", |v| vec![3 * v.x + 1; v.ok.into()]),
];

const ON_UNIT: &[Inscription] =
    &[("()", |_| vec![0]), ("2`()", |_| vec![0; 2]), ("(k div 2)`()", |v| vec![0; v.k / 2])];

const GUARDS: &[Guard] = &[
    ("", |_| true),
    ("", |_| true),
    ("[x <> y]", |v| v.x != v.y),
    ("y = next x", |v| v.y == (v.x + 1) % 3),
    ("[k > 1, 6 div (k - 1) > 3]", |v| v.k == 2),
    ("ok orelse E.lt (x, b)", |v| v.ok || v.x < 1),
];

/// The colour set of each place, with the number of its colours.
const PLACES: [(&str, usize, &[Inscription]); 4] =
    [("E", 3, ON_E), ("E", 3, ON_E), ("PAIR", 9, ON_PAIR), ("UNIT", 1, ON_UNIT)];

struct Transition {
    name: String,
    guard: Guard,
    is_urgent: bool,
    /// Each with its orientation and its place.
    arcs: Vec<(&'static str, usize, Inscription)>,
}

impl Transition {
    fn random(number: usize, rng: &mut Rng) -> Transition {
        let rare = ["BOTHDIR", "Inhibitor", "Reset", "PtoT", "TtoP"].get(rng.usize(..9));
        let arcs = ["PtoT", "TtoP"].iter().chain(rare).map(|&orientation| {
            let place = rng.usize(..PLACES.len());
            (orientation, place, PLACES[place].2[rng.usize(..PLACES[place].2.len())])
        });
        let arcs = arcs.collect();
        Transition {
            name: format!("T{number}"),
            guard: GUARDS[rng.usize(..GUARDS.len())],
            is_urgent: rng.u8(..6) == 0,
            arcs,
        }
    }

    /// A binding covers only the variables that occur in what is evaluated.
    fn label(&self, values: Values) -> String {
        let evaluated = self.arcs.iter().filter(|arc| !["Inhibitor", "Reset"].contains(&arc.0));
        let texts = evaluated.map(|arc| arc.2.0).chain([self.guard.0]);
        let words: BTreeSet<&str> =
            texts.flat_map(|text| text.split(|it: char| !it.is_alphabetic())).collect();
        let colour = |position: usize| ["a", "b", "c"][position].to_owned();
        let all = [
            ("k", values.k.to_string()),
            ("ok", values.ok.to_string()),
            ("x", colour(values.x)),
            ("y", colour(values.y)),
        ];
        let own: Vec<String> =
            all.into_iter().filter(|(name, _)| words.contains(name)).map(|it| it.1).collect();
        if own.is_empty() { self.name.clone() } else { format!("{}({})", self.name, own.join(", ")) }
    }

    fn is_inhibited(&self, marking: &Marking) -> bool {
        self.arcs.iter().any(|arc| arc.0 == "Inhibitor" && marking[arc.1].iter().any(|&count| count > 0))
    }

    fn bindings(&self) -> Vec<Binding> {
        let all = (0..54).map(|at| Values { k: at % 3 + 1, ok: at / 3 % 2 == 1, x: at / 6 % 3, y: at / 18 });
        let mut labels = BTreeSet::new();
        all.filter_map(|values| self.bound(values)).filter(|it| labels.insert(it.label.clone())).collect()
    }

    fn bound(&self, values: Values) -> Option<Binding> {
        let mut binding =
            Binding { label: self.label(values), priority: self.is_urgent.into(), ..Binding::default() };
        for &(orientation, place, (_, colours)) in &self.arcs {
            let tokens = || colours(values).into_iter().map(|colour| (place, colour));
            binding.taken.extend(tokens().filter(|_| ["PtoT", "BOTHDIR"].contains(&orientation)));
            binding.given.extend(tokens().filter(|_| ["TtoP", "BOTHDIR"].contains(&orientation)));
            binding.emptied.extend((orientation == "Reset").then_some(place));
        }
        self.guard.1(values).then_some(binding)
    }

    fn xml(&self) -> String {
        let labels =
            label("cond", self.guard.0) + &label("priority", if self.is_urgent { "P_HIGH" } else { "" });
        let arcs = self.arcs.iter().map(|arc| (arc.0, ["P0", "P1", "P2", "P3"][arc.1], arc.2.0));
        transition(&self.name, &labels, &arcs.collect::<Vec<_>>())
    }
}

#[test]
fn nets_of_cpn_tools_fire_as_trying_every_binding_says() {
    let mut edges = 0;
    for seed in 0..100 {
        let mut rng = Rng::with_seed(seed);
        let transitions: Vec<Transition> =
            (0..3).map(|number| Transition::random(number, &mut rng)).collect();
        let mut initial: Marking = PLACES.iter().map(|place| vec![0; place.1]).collect();
        let mut nodes = Vec::new();
        for (number, (set, size, _)) in PLACES.into_iter().enumerate() {
            let colours: Vec<usize> = (0..rng.usize(1..4)).map(|_| rng.usize(..size)).collect();
            colours.iter().for_each(|&colour| initial[number][colour] += 1);
            let tokens: String = colours.iter().map(|colour| format!(" ++ 1`{set}.col {colour}")).collect();
            nodes.push(place(&format!("P{number}"), set, &format!("empty{tokens}")));
        }
        nodes.extend(transitions.iter().map(Transition::xml));
        let bindings: Vec<Vec<Binding>> = transitions.iter().map(Transition::bindings).collect();
        edges += agrees("n.cpn", &file(&[DECLARATIONS], &page("Top", &nodes)), initial, &[], |marking| {
            let free = transitions.iter().zip(&bindings).filter(|(it, _)| !it.is_inhibited(marking));
            free.flat_map(|(_, bindings)| bindings.iter().cloned()).collect()
        });
    }
    assert!(edges > 2_000, "the nets are too small to show much: {edges}");
}
