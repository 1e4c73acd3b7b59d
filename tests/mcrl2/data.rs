//! Data as mCRL2 has them. Each expected label follows from the equations beside it and those of the standard sorts.

use super::labels;
use crate::common::Folder;

/// Also after a trip through the text of the IR.
#[track_caller]
fn offers(text: &str, expected: &[&str]) {
    assert_eq!(labels(text), expected.iter().map(|label| label.to_string()).collect(), "{text}");
    let folder = Folder::with(&[("m.mcrl2", text)]);
    folder.pahub(&["translate", "m.mcrl2", "--to", "ir", "-o", "m.pir"]).expect(0, &[]);
    let [direct, stored] = ["m.mcrl2", "m.pir"].map(|file| folder.pahub(&["explore", file, "-o", "-"]).out);
    assert_eq!(direct, stored);
}

#[track_caller]
fn all_hold(declarations: &str, truths: &[&str]) {
    for truth in truths {
        offers(&format!("{declarations} act holds: Bool; init holds({truth}) . delta;"), &["holds(true)"]);
    }
}

#[test]
fn sums_are_bounded_through_projections_recognisers_and_maps() {
    offers(
        "sort Job = struct rest | job(cost: Pos, urgent: Bool)?is_job; act do: Job;
         init sum j: Job . (is_job(j) && urgent(j) && 3 * cost(j) < 8) -> do(j) . delta;",
        &["do(job(1, true))", "do(job(2, true))"],
    );
    offers(
        "map falls: List(Nat) -> Bool; var m, n: Nat; l: List(Nat);
         eqn falls([]) = false; falls([n]) = n == 0; falls(m |> n |> l) = m < 3 && n < m && falls(n |> l);
         act path: List(Nat); init sum l: List(Nat) . falls(l) -> path(l) . delta;",
        &["path([0])", "path([1, 0])", "path([2, 0])", "path([2, 1, 0])"],
    );
    offers(
        "sort Tree = struct tip | fork(Tree, Tree); map forks: Tree -> Nat; var l, r: Tree;
         eqn forks(tip) = 0; forks(fork(l, r)) = 1 + forks(l) + forks(r);
         act grow: Tree; init sum t: Tree . (forks(t) == 2) -> grow(t) . delta;",
        &["grow(fork(tip, fork(tip, tip)))", "grow(fork(fork(tip, tip), tip))"],
    );
    offers(
        "act owes: Int; init sum k: Int . ((lambda i: Int . 0)[-7 -> 1][5000000 -> 2](k) > 0) -> owes(k) . delta;",
        &["owes(-7)", "owes(5000000)"],
    );
    offers(
        "act a: Nat # Nat; init sum f: Bool -> Nat . (f(true) + f(false) == 1) -> a(f(true), f[false -> 4](false)) . delta;",
        &["a(0, 4)", "a(1, 4)"],
    );
    offers("act a: Nat; init sum n: Nat . a(min(n, 1)) . delta;", &["a(0)", "a(1)"]);
}

#[test]
fn a_sum_with_infinitely_many_steps_is_an_error() {
    for text in [
        "sort P = struct p(x: Nat, y: Nat); act a: P; init sum v: P . (x(v) < 2) -> a(v);",
        "act a: List(Bool); init sum v: List(Bool) . !(true in v) -> a(v);",
        "sort D; map d: D; act a; init sum v: D . (v != d) -> a;",
    ] {
        Folder::with(&[("m.mcrl2", text)])
            .pahub(&["explore", "m.mcrl2"])
            .expect(2, &["`v` has too many values"]);
    }
}

#[test]
fn quantifiers_and_infinite_collections_are_decided() {
    all_hold(
        "sort Cell = struct void | cell(load: Nat)?is_cell;",
        &[
            "forall i: Int . exists j: Int . j == 2 * i",
            "!(forall n: Nat . exists m: Nat . m == n - 1)",
            "exists c: Cell . load(c) == 70",
            "forall c: Cell . is_cell(c) && load(c) < 3 => c != cell(3)",
            "exists l: List(Nat) . #l == 3 && head(l) > rhead(l)",
            "count(9, Set2Bag({n: Nat | n > 4}) + Set2Bag(!{1})) == 2",
            "3 in Bag2Set({n: Nat | n mod 2}) && !(4 in Bag2Set({n: Nat | n mod 2}))",
            "{n: Nat | n > 2} == !{n: Nat | n <= 2} && {n: Nat | n > 5} < {n: Nat | n > 2}",
            "(lambda n: Nat . n < 40) != (lambda n: Nat . n < 41)",
        ],
    );
}

#[test]
fn the_parts_of_a_value_are_compared_by_their_own_relations() {
    all_hold(
        "sort Hour; cons at: Nat -> Hour; var m, n: Nat; eqn at(m) == at(n) = m mod 12 == n mod 12;
         sort Plan = struct plan(FSet(Nat), Nat) | alarm(Hour);",
        &[
            "plan({2}, 9) < plan({1, 2}, 0) && !(plan({1}, 0) <= plan({2}, 0)) && plan({1}, 1) > plan({1}, 0)",
            "!([{1: 1, 3: 1}] < [{2: 1}]) && [{2: 1}] <= [{1: 1, 2: 1}]",
            "alarm(at(1)) == alarm(at(13)) && [at(2)] != [at(3)] && at(0) in [at(5), at(24)]",
        ],
    );
}

#[test]
fn actions_communicate_by_the_equality_of_their_sort() {
    let hours = "sort Hour; cons at: Nat -> Hour; var m, n: Nat; eqn at(m) == at(n) = m mod 12 == n mod 12;
                 act s, r, c: Hour; got: Nat;";
    offers(
        &format!("{hours} init comm({{s|r -> c}}, s(at(13)) . delta || (r(at(1)) + r(at(2))) . delta);"),
        &["s(at(13))", "r(at(1))", "r(at(2))", "c(at(1))", "r(at(2))|s(at(13))"],
    );
    let receiver = "sum k: Nat . (k < 20) -> r(at(k)) . got(k) . delta";
    let text =
        format!("{hours} init allow({{c, got}}, comm({{s|r -> c}}, s(at(27)) . delta || {receiver}));");
    // An open input takes over its partner's spelling.
    offers(&text, &["c(at(27))", "got(3)", "got(15)"]);
    let folder = Folder::with(&[("m.mcrl2", &text)]);
    folder
        .pahub(&["reduce", "m.mcrl2", "-e", "strong", "--compositional", "-o", "-"])
        .expect(0, &["got(15)"]);
    folder.pahub(&["translate", "m.mcrl2", "--to", "lnt"]).expect(2, &["equality is defined by equations"]);
    offers(
        "act s, r, c: Set(Nat); done: Nat;
         init hide({c}, allow({c, done}, comm({s|r -> c},
           s({n: Nat | n > 1}) . delta || sum k: Nat . (k < 4) -> r(!{n: Nat | n < k}) . done(k) . delta)));",
        &["tau", "done(2)"],
    );
}

#[test]
fn an_argument_is_evaluated_only_if_it_is_needed() {
    all_hold(
        "map unless: Bool # Nat # Nat -> Nat; steps, spin: Nat -> Nat; second: Nat # Nat -> Nat; both: Bool # Bool -> Bool;
         var m, n: Nat; b: Bool;
         eqn unless(true, m, n) = m; unless(false, m, n) = n;
             steps(n) = unless(n == 1, 0, 1 + steps(if(n mod 2 == 0, n div 2, 3 * n + 1)));
             spin(n) = spin(n); second(m, n) = unless(false, m, n);
             both(false, b) = false; both(true, true) = true; both(true, false) = false;",
        &["steps(6) == 8", "second(spin(0), 4) == 4", "!both(false, spin(1) > 0) && both(true, steps(2) == 1)"],
    );
}

#[test]
fn terms_without_a_value_obey_the_laws_of_their_sorts() {
    all_hold(
        "sort Pair = struct pair(Nat, Nat); map u: Nat; l: List(Nat); known: Bool -> Bool; eqn known(true) = true;",
        &[
            "0 <= u && !(u < 0) && u >= u && min(0, u) == 0 && max(u, u) == u && u + 0 == u",
            "u + 1 > 0 && u + 1 != 0",
            "pair(1, u) < pair(2, 0) && [u, 1] < [u, 2]",
            "l ++ [] == l && head(3 |> l) == 3 && 3 |> l != []",
            "exists b: Bool . known(b)",
        ],
    );
    let text = "map u: Nat; act a; init (u < 1) -> a;";
    Folder::with(&[("m.mcrl2", text)]).pahub(&["explore", "m.mcrl2"]).expect(2, &["neither true nor false"]);
}

#[test]
fn a_left_side_matches_calls_that_stay_as_they_are() {
    let stack = "sort Stack; cons bottom: Stack; map push: Nat # Stack -> Stack; top: Stack -> Nat;
                 var n: Nat; s: Stack; eqn top(push(n, s)) = n; top(bottom) = 0;
                 act a: Nat; init a(top(push(7, push(8, bottom)))) . delta;";
    offers(stack, &["a(7)"]);
    let folder = Folder::with(&[("m.mcrl2", stack)]);
    folder.pahub(&["translate", "m.mcrl2", "--to", "mcrl2", "-o", "again.mcrl2"]).expect(0, &[]);
    assert_eq!(labels(&folder.read("again.mcrl2")), labels(stack));
    offers(
        "sort Store = Nat -> Bool; map blank: Store; set: Nat # Store -> Store; writes: Store -> Nat;
         var m, n: Nat; s: Store;
         eqn blank(n) = false; set(m, s)(n) = m == n || s(n); writes(blank) = 0; writes(set(m, s)) = 1 + writes(s);
         act a: Nat # Store; init a(writes(set(4, set(5, blank))), set(1, blank)) . delta;",
        &["a(2, set(1, blank))"],
    );
}

#[test]
fn an_unused_argument_that_surely_ends_leaves_its_call_as_it_is() {
    let text = "map first: Nat # Nat -> Nat; total: List(Nat) -> Nat; var m, n: Nat; l: List(Nat);
        eqn first(m, n) = m; total([]) = 0; total(n |> l) = n + total(l);
        act a: Nat; init a(first(1, total([2, 3])));";
    let folder = crate::common::Folder::with(&[("m.mcrl2", text)]);
    let run = folder.pahub(&["translate", "m.mcrl2", "--to", "ir"]);
    run.expect(0, &["act a(first("]);
}
