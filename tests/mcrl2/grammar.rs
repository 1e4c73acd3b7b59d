//! Random specifications, from a grammar in which `$Name` stands for a random text of that name.
//!
//! Every expression may read `n: Nat` and `s: Shape`. Binders reuse these names, which also tests their scopes.

use fastrand::Rng;

/// A name, the texts that end the recursion, and the others.
type Rule = (&'static str, &'static [&'static str], &'static [&'static str]);

const SPECIFICATION: &str = "
sort Colour = struct red | green | blue;
     Shape = struct dot?is_dot | line(length: Nat)?is_line | box(length: Nat, Colour, filled: Bool)?is_box;
     Table = Nat -> Nat;
     Coin;
cons heads, tails: Coin;
     edge: Bool -> Coin;
map  worth: Coin -> Nat;
     area: Shape -> Nat;
     paint: Colour # Nat -> Shape;
     twist: Nat # Shape -> Nat;
     total: List(Nat) -> Nat;
     ascends: List(Colour) -> Bool;
     pick_one: Bool # Nat # Nat -> Nat;
     halve: Nat -> Nat;
     zero: Table;
     shifted: Nat -> Table;
     primes: FSet(Nat);
     purse: FBag(Nat);
     evens: Set(Nat);
     heap: Bag(Nat);
var  n, k: Nat; s: Shape; c, d: Colour; b: Bool; l: List(Nat); cs: List(Colour); x, y: Coin;
eqn  worth(heads) = 0; worth(tails) = 1; worth(edge(b)) = if(b, 2, 3);
     x == y = worth(x) == worth(y);
     area(dot) = 0; area(line(n)) = n; area(box(n, c, b)) = n * n + 1;
     paint(c, n) = if(c == red, line(n), box(n, c, n > 1));
     n < 2 -> twist(n, s) = $Nat;
     n >= 2 -> twist(n, s) = $Nat;
     total([]) = 0; total(n |> l) = n + total(l);
     ascends([]) = true; ascends([c]) = true; ascends(c |> d |> cs) = c < d && ascends(d |> cs);
     pick_one(true, n, k) = n; pick_one(false, n, k) = k;
     n < 9 -> halve(n) = pick_one(n < 2, 0, 1 + halve(Int2Nat(n - 2)));
     n >= 9 -> halve(n) = n div 2;
     zero(n) = 0;
     shifted(k)(n) = n + k;
     primes = {2, 3}; purse = {1: 2}; evens = {k: Nat | k mod 2 == 0}; heap = {k: Nat | k div 2};
glob spare: Bool;
act  a, b, send, take, pass: Nat;
     show: Bool; show: Shape; show: Int # List(Nat); show: FSet(Nat); show: Real;
     toss, catch, flip: Coin;
     idle;
proc P(n: Nat, s: Shape) = $Sequential;
     Q(n: Nat, s: Shape) = $Sequential;
     R = idle . a(if(spare, 1, 1)) + b(1);
init $Network;
";

#[rustfmt::skip]
const RULES: &[Rule] = &[
    ("Pos", &["1", "2", "3"], &["$Pos + $Nat", "$Pos * $Pos", "succ($Nat)", "max($Pos, $Nat)", "Nat2Pos($Nat + 1)", "exp($Pos, 2)"]),
    ("Nat", &["n", "n", "0", "area(s)"], &[
        "$Nat + $Nat", "$Int mod $Pos", "$Nat div $Pos", "$Nat * $Nat", "abs($Int)", "#$List", "total($List)", "area($Shape)",
        "if($Bool, $Nat, $Nat)", "min($Nat, $Nat)", "pred($Pos)", "sqrt($Nat)", "$Table($Nat)", "halve($Nat)",
        "head($Nat |> $List)", "rhead($List <| $Nat)", "($List ++ [n, 0]) . 1", "count($Nat, $Bag)", "count($Nat, $FBag)", "#$FSet",
        "Int2Nat(max(0, $Int))", "length(paint($Colour, $Nat))", "worth($Coin)", "pick($FSet + {n})", "Pos2Nat($Pos)",
        "n + k whr n = area(s), k = n end",
    ]),
    ("Int", &["-1", "-3", "n - 2"], &[
        "$Nat - $Nat", "$Int + $Int", "$Int * $Int", "-$Int", "$Int div $Pos", "floor($Real)", "ceil($Real)", "round($Real)", "pred($Int)",
    ]),
    ("Real", &["1 / 2", "n / 3", "-5 / 2"], &["$Int / $Pos", "$Real + $Real", "$Real * $Real", "$Real - $Int", "min($Real, $Real)"]),
    ("Bool", &["true", "false", "n == 1", "is_dot(s)", "n < 2"], &[
        "!$Bool", "$Bool && $Bool", "$Bool || $Bool", "$Bool => $Bool", "$Bool == $Bool", "$Nat < $Nat", "$Int <= $Nat",
        "$Real > $Int", "$Nat >= $Pos", "$Nat != $Nat", "$Shape == $Shape", "$Shape < $Shape", "$List <= $List", "$List > $List",
        "$Nat in $List", "$Nat in $Set", "$Nat in $Bag", "$FSet <= $FSet", "$FSet > $FSet", "$FBag < $FBag", "[$FSet] < [$FSet]",
        "[$FBag, $FBag] >= [$FBag]", "$Coin != $Coin", "$Coin in [$Coin, tails]", "[$Coin] == [$Coin]", "is_box($Shape)",
        "exists n: Nat . n < 3 && $Bool", "forall n: Nat . n < 2 => $Bool", "exists k: Nat . k + 1 == $Small",
        "forall c: Colour . paint(c, n) != $Shape", "exists s: Shape . $Narrow && $Bool", "forall s: Shape . $Narrow => $Bool",
    ]),
    ("Narrow", &[
        "if(is_dot(s), true, length(s) < 2)", "is_line(s) && length(s) <= 2", "is_box(s) && length(s) < 1 && filled(s)",
    ], &[]),
    ("Colour", &["red", "green", "blue"], &["if($Bool, red, $Colour)"]),
    ("Coin", &["heads", "tails", "edge(n == 0)"], &["edge($Bool)", "if($Bool, $Coin, heads)"]),
    ("Shape", &["s", "s", "dot", "line(n)"], &["line($Nat)", "box($Nat, $Colour, $Bool)", "paint($Colour, $Nat)", "if($Bool, $Shape, $Shape)"]),
    ("List", &["[n]", "[0, 2]", "tail([n])"], &["$Nat |> $List", "$List <| $Nat", "$List ++ $List", "rtail($Nat |> $List)", "[$Nat, n]", "n |> []"]),
    ("FSet", &["primes", "{n}", "{0, 1}"], &["{$Nat, n}", "$FSet + $FSet", "$FSet - $FSet", "$FSet * $FSet", "if($Bool, {}, primes)"]),
    ("FBag", &["purse", "{n: 1}"], &["{$Nat: $Small, 0: 1}", "$FBag + $FBag", "$FBag - $FBag", "$FBag * $FBag", "if($Bool, {:}, purse)"]),
    ("Set", &["evens", "!evens", "{k: Nat | k < n}"], &["{n: Nat | $Bool}", "!$Set", "$Set + $Set", "$Set * $Set", "$Set - $Set", "Bag2Set($Bag)"]),
    ("Bag", &["heap", "{k: Nat | k + n}"], &["$Bag + $Bag", "$Bag - $Bag", "$Bag * $Bag", "Set2Bag($Set)"]),
    ("Table", &["zero", "shifted(n)", "halve"], &["lambda n: Nat . $Nat", "$Table[$Nat -> $Nat]", "shifted($Nat)"]),
    ("Small", &["n mod 3", "0", "1"], &["$Nat mod 3", "twist($Nat, $Shape) mod 3"]),
    ("Kept", &["s", "dot", "line(1)", "paint($Colour, 2)"], &[]),
    ("Action", &["a(n)", "send(n mod 2)", "take(1)", "tau"], &[
        "a($Small)", "b(twist($Nat, $Shape))", "send($Small)", "take($Small)", "show($Bool)", "show($Bool)", "show($Shape)",
        "show($Int, $List)", "show($FSet)", "show($Real)", "toss($Coin)", "a($Small)|b(n)",
    ]),
    ("Sequential", &["$Action . P($Small, $Kept)", "$Action . Q(n = $Small)", "$Action . Q()", "$Action . delta"], &[
        "$Sequential + $Sequential", "$Sequential + $Sequential", "$Sequential + $Sequential + $Sequential", "$Action . $Sequential",
        "$Bool -> $Sequential", "$Bool -> $Sequential <> $Sequential", "sum n: Nat . (n < 2) -> take(n) . $Sequential",
        "sum s: Shape . $Narrow -> show(s) . $Sequential", "sum x: Coin . catch(x) . P(worth(x), s)",
        "sum cs: List(Colour) . ascends(cs) -> a(#cs) . $Sequential", "sum f: Bool -> Bool . show(f(n == 0)) . $Sequential",
        "sum k: Nat . (k in $FSet) -> b(k) . $Sequential", "sum k: Nat . (k < 3 && $Table(k) > 0) -> a(k) . $Sequential",
    ]),
    ("Network", &[
        "allow({a, b, pass, flip, show, a|b, idle}, comm({send|take -> pass, toss|catch -> flip}, P(0, dot) || Q(1, line(2))))",
        "allow({a, pass, take, show, idle, a|a}, comm({send|take -> pass}, P(1, dot) || R || send(0) . send(1)))",
        "P(2, box(1, blue, true))", "block({catch}, comm({a|b -> pass}, Q(0, dot) || R))", "R || R",
    ], &["block({send, b}, $Network)", "hide({pass, a}, $Network)", "rename({a -> b}, $Network)"]),
];

/// Each `$Name` becomes a text of at most this depth. An action starts the depth afresh.
fn expand(template: &str, depth: u32, random: &mut Rng) -> String {
    let mut parts = template.split('$');
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (name, rest) =
            part.split_at(part.find(|letter: char| !letter.is_alphabetic()).unwrap_or(part.len()));
        let (_, ends, others) = RULES.iter().find(|rule| rule.0 == name).expect("the grammar has the name");
        let is_process = ["Sequential", "Network"].contains(&name);
        let depth = if name == "Action" { 3 } else { depth };
        let goes_on =
            depth > 0 && !others.is_empty() && random.u8(..if name == "Network" { 2 } else { 6 }) > 0;
        let forms = if goes_on { others } else { ends };
        // The width of `usize` must not change the choice, or the recorded answers would not fit.
        let form = forms[random.u32(..forms.len() as u32) as usize];
        let inner = expand(form, depth.saturating_sub(1), random);
        let needs_brackets = name != "Action" && (is_process || !inner.chars().all(char::is_alphanumeric));
        text += &if needs_brackets { format!("({inner}){rest}") } else { inner + rest };
    }
    text
}

pub fn specification(seed: u64) -> String {
    expand(SPECIFICATION, 3, &mut Rng::with_seed(seed))
}
