pir 1
# Every construct of version 1. A later release must read this file, and give it the same meaning.
model sample labels cadp undefined fails
file "sample.src"
file "other.src"
integers Digit = 0 .. 9
integers Wide = _ .. 100 signed enumerated -1 .. 1
array Row = 2 of Digit
data Chain list = End | Link(item: Digit, rest: Chain)
data `two words` = Left | Right(weight: float)
gate show
gate a
gate b
gate c
gate formal
gate send output
gate receive input
gate broken failure
name port
family private several extrudes
family foreign several outside

function length(chain: Chain): int =
  match (chain) { | (Chain.End) => 0 | (whole: Chain as Chain.Link(_, rest: Chain)) when true => (1 + length(rest)) }

function first(pair: (list(int), bool)): int =
  match (pair) { | ([nil, _]) => fail "empty": int @3:1/1 | ([cons(x: int, _), true]) => x | (_) => -1 }

shared row: Row = fill(0: Digit): Row
shared tokens: bag(Digit) = [1: Digit, 1: Digit]: bag(Digit)

process Data() =
  let l: list(int) = [1, 2, 3]: list(int), s: set(int) = [1, 2]: set(int), half: rational = divide(convert(1): rational, convert(2): rational) in
  { act show(not(true), (true && false), (true || false), (1 == 1), (1 != 1), (1 < 2), (1 <= 2), (1 > 2), (1 >= 2));
    act show(min(1, 2), max(1, 2), neg(1), abs(-1), (1 + 2), (1 - 2), (2 * 3), floor(half));
    act show(div(-7, 2), mod(-7, 2), quot(-7, 2), rem(-7, 2), pow(2, 3), sqrt(10));
    act show(bit_and(6, 3), bit_or(6, 3), bit_xor(6, 3), check(9): Digit, wrap(12): Digit);
    act show(head(cons(0, l)), last(snoc(l, 4)), size(concat(tail(l), front(l))), index(reverse(l), 0), size(slice(l, 1, 5)), head(update(l, 0, 7)));
    act show(member(3, complement(s)), count(scale($tokens, 2), 1: Digit), size(union(s, difference(s, intersection(s, s)))), subset(s, s));
    act show(component[1]([1, char "c"]), is[0](`two words`.Left), field[1, 0](`two words`.Right(float "0.5")), "text");
    act show(length(Chain.Link(1: Digit, Chain.End)), catch first([[]: list(int), true]) { "empty" => 5 }, if true then let x: int = 1 in x else 2);
    act show(exists (x: Digit) in (x > 8), forall (x: Digit) in (x > 8), apply((lambda (x: int) in (x + 1)): fn(int) int, 1));
    act show(size((those (x: Digit) in (x < 3)): set(Digit)), size((those (x: Digit) in 2): bag(Digit))) }

process Echo[formal](n: Digit): (Digit) = { act formal(n) @7:2; exit(n) }

process Child() = act show("child")

process Control() =
  { call Echo[show](1: Digit) -> (n: Digit);
    match (n) @9:1 { | (1) => tau | (_) => fail "not one" @9:5 };
    $row[1] := n;
    choose (x: Wide) @10:1 where (x > 0) in act show(x, index($row, 1)) atomic remark("chosen ", x);
    act show("same step");
    choice { act show("high") priority 1 | act show("low") | mark end | mark accept | mark progress };
    prefer if false then act broken() else stop else act show("second");
    disrupt stop by act show("disrupted") }

process Operators() =
  { hide [a] in par rendezvous(a[0, 1]) { act a() || act a() };
    block [a, b] in par handshake(a -> b) { { spawn Child(); act a() } || act b() };
    rename(c -> show) in allow([c]) in merge([a, b] -> c) in par multi any { act a("merged") || act b("merged") };
    par multi left { act show("left") || act show("right") };
    par multi all { act a() || act b() & c() };
    fresh x of private in act send(&port, x);
    choose (y: names) where (y == &port) in act receive(&port, y) }

init { call Data(); call Control(); call Operators() }

claim stays @1:1 = ltl weak_until(holds((index($row, 1) == 0)), until(or(), and(not(next(accept)), equivalent(end, progress))))
claim automaton = never
  state (holds(true) => 0, holds(false) => 1)
  accepting (holds(true) => _)
