//! Sums over infinite sorts, against their naive twins: sums over a list of all the values that could do.

use fastrand::Rng;

use super::labels;

const DECLARATIONS: &str = "
sort Item = struct none?is_none | one(size: Int)?is_one | many(sizes: List(Nat), flag: Bool)?is_many;
map  total: List(Nat) -> Nat; weight: Item -> Int; fits: Item -> Bool; table: Int -> Nat;
var  n: Nat; i: Int; l: List(Nat); b: Bool;
eqn  total([]) = 0; total(n |> l) = n + 1 + total(l);
     weight(none) = 0; weight(one(i)) = i; weight(many(l, b)) = total(l);
     fits(none) = true; fits(one(i)) = i * i <= 9; fits(many(l, b)) = total(l) <= 3;
     !(i in [3, 4]) -> table(i) = 0; i == 3 || i == 4 -> table(i) = 1;
act  a: Item # Int;";

/// The items that fit, and the numbers from -2 to 5.
fn candidates() -> String {
    let ones = (-3..=3).map(|size| format!("one({size})"));
    let lists = ["", "0", "1", "2", "0, 0", "0, 1", "1, 0", "0, 0, 0"];
    let many = lists.into_iter().flat_map(|list| [false, true].map(|flag| format!("many([{list}], {flag})")));
    format!(
        "x in [none, {}] && y in [-2, -1, 0, 1, 2, 3, 4, 5]",
        ones.chain(many).collect::<Vec<_>>().join(", ")
    )
}

fn number(random: &mut Rng, depth: u32) -> String {
    if depth == 0 {
        let leaves = ["y", "weight(x)", "2", "-1", "if(is_many(x), #sizes(x), 1)"];
        return format!("({})", leaves[random.usize(..leaves.len())]);
    }
    let [left, right] = [(); 2].map(|()| number(random, depth - 1));
    match random.u8(..9) {
        0 => format!("({left} + {right})"),
        1 => format!("({left} - {right})"),
        2 => format!("({left} * {right})"),
        3 => format!("max({left}, {right})"),
        4 => format!("(abs({left}) div 2 + {right} mod 3)"),
        5 => format!("table[1 -> 2][-2 -> 1]({left})"),
        6 => format!("floor({left} / 2)"),
        7 => format!("if({}, {left}, {right})", condition(random, depth - 1)),
        _ => left,
    }
}

fn condition(random: &mut Rng, depth: u32) -> String {
    let [left, right] = [(); 2].map(|()| number(random, depth));
    match random.u8(if depth == 0 { 0..9 } else { 0..12 }) {
        0 => format!("({left} < {right})"),
        1 => format!("({left} >= {right})"),
        2 => format!("({left} != {right})"),
        3 => format!("({left} in {{0, 2, -1}} + {{k: Int | k > {right}}})"),
        4 => format!("(is_many(x) && abs({left}) in sizes(x) <| 1)"),
        5 => format!("(is_many(x) => sizes(x) ++ [1] != [0, abs({left})])"),
        6 => format!("(exists k: Nat . k < 3 && k + {left} == {right})"),
        7 => format!("(exists k: Nat . k == {left})"),
        8 => format!("(x != one({left}))"),
        9 => format!("!{}", condition(random, depth - 1)),
        10 => format!("({} || {})", condition(random, depth - 1), condition(random, depth - 1)),
        _ => "(is_many(x) => forall k: Nat . k < #sizes(x) => sizes(x) . k <= y)".to_owned(),
    }
}

#[test]
fn narrowing_finds_what_trying_every_value_does() {
    let mut solutions = 0;
    for seed in 0..60 {
        let condition = condition(&mut Rng::with_seed(seed), 2);
        // As one conjunct, none of the parts can be solved by itself.
        let [narrowed, listed] = [
            format!("(fits(x) && (2 * y - 3) * (2 * y - 3) <= 49 && {condition}) == true"),
            format!("{} && {condition}", candidates()),
        ]
        .map(|test| {
            labels(&format!("{DECLARATIONS}\ninit sum x: Item, y: Int . ({test}) -> a(x, y) . delta;"))
        });
        assert_eq!(narrowed, listed, "seed {seed}: {condition}");
        solutions += listed.len();
    }
    assert!(solutions > 3_000, "the conditions are too strong to show much: {solutions}");
}
