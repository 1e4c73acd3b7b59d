//! Machine code against its twin, the interpreter, on random functions and at the limits of evaluation.

use std::process::Command;

use fastrand::Rng;

use crate::common::{Folder, Run};

/// Around the bounds of a small integer, which is where fast paths end.
const NUMBERS: [&str; 12] = [
    "0",
    "1",
    "2",
    "3",
    "-1",
    "-7",
    "255",
    "4294967296",
    "2305843009213693951",
    "-2305843009213693952",
    "2305843009213693952",
    "1518500250",
];
const FUNCTIONS: usize = 6;

#[derive(Clone, Copy, PartialEq)]
enum Sort {
    Int,
    Bool,
    List,
    Tree,
}

struct Writer {
    rng: Rng,
    scope: Vec<(String, Sort)>,
    names: usize,
    /// The function being written, which may call those before it, and itself with less fuel.
    function: usize,
    /// Whether operations may lack a result.
    is_partial: bool,
}

impl Writer {
    fn pick(&mut self, options: &[&'static str]) -> &'static str {
        options[self.rng.usize(..options.len())]
    }

    /// Fills a template. `#I`, `#B`, `#L` and `#T` are expressions of the four sorts, and `#S` one of the sort wanted.
    /// `#x`, `#l` and `#t` declare a variable, which is in scope from the next `#>` to the next `#<`.
    fn fill(&mut self, template: &str, sort: Sort, size: u32) -> String {
        let outer = self.scope.len();
        let mut bound = Vec::new();
        let mut text = String::new();
        let mut parts = template.split('#');
        text += parts.next().unwrap();
        for part in parts {
            match part.as_bytes()[0] {
                b'I' => text += &self.expr(Sort::Int, size),
                b'B' => text += &self.expr(Sort::Bool, size),
                b'L' => text += &self.expr(Sort::List, size),
                b'T' => text += &self.expr(Sort::Tree, size),
                b'S' => text += &self.expr(sort, size),
                b'>' => self.scope.append(&mut bound),
                b'<' => self.scope.truncate(outer),
                letter => {
                    let (sort, ty) = match letter {
                        b'x' => (Sort::Int, "int"),
                        b'l' => (Sort::List, "list(int)"),
                        _ => (Sort::Tree, "Tree"),
                    };
                    self.names += 1;
                    text += &format!("v{}: {ty}", self.names);
                    bound.push((format!("v{}", self.names), sort));
                }
            }
            text += &part[1..];
        }
        self.scope.truncate(outer);
        text
    }

    fn leaf(&mut self, sort: Sort) -> String {
        let variables: Vec<&String> =
            self.scope.iter().filter(|(_, own)| *own == sort).map(|(name, _)| name).collect();
        match self.rng.choice(variables).filter(|_| self.rng.u32(..4) > 0) {
            Some(name) => name.clone(),
            None => match sort {
                Sort::Int => self.pick(&NUMBERS),
                Sort::Bool => self.pick(&["true", "false", "(a < b)", "(b == 2)"]),
                Sort::List => self.pick(&["[]: list(int)", "[2, 0, -1]: list(int)"]),
                Sort::Tree => self.pick(&["Tree.Leaf", "Tree.Bud", "Tree.Fork(1, Tree.Leaf)"]),
            }
            .to_owned(),
        }
    }

    fn expr(&mut self, sort: Sort, size: u32) -> String {
        let Some(size) = size.checked_sub(self.rng.u32(1..=2)) else { return self.leaf(sort) };
        let template = match (sort, self.rng.u32(..10)) {
            (_, 0..3) => self
                .pick(&[
                    "if #B then #S else #S",
                    "let #x = #I in #>#S",
                    "match (#L) { | (nil) => #S | (cons(#x, #l))#> when #B => #S#< | (_) => #S }",
                    "match (#T, #I) { | (Tree.Leaf, 0) => #S | (Tree.Fork(#x, #t), _) => #>#S#< | (_, -1) => #S | (_, _) => #S }",
                    "match ([#I, #L]) { | ([2, cons(#x, nil)]) => #>#S#< | ([#x, _]) => #>#S }",
                ])
                .to_owned(),
            (Sort::Int, 3) if self.function > 0 => format!("f{}(min(n, 1), #I, #I)", self.rng.usize(..self.function)),
            (Sort::Int, 3 | 4) => self
                .pick(&[
                    "catch if #B then fail \"one\": int else #I { \"two\" => #I, \"one\" => #I }",
                    "catch (1 + raises(#I)) { \"two\" => #I }",
                    "apply((lambda (#x) in #>#I#<): fn(int) int, #I)",
                    "component[0]([#I, #B])",
                    "size(#L)",
                    "convert(#B): int",
                ])
                .to_owned(),
            (Sort::Int, 5) if self.is_partial => self
                .pick(&[
                    "div(#I, #I)",
                    "mod(#I, #I)",
                    "quot(#I, #I)",
                    "rem(#I, #I)",
                    "head(#L)",
                    "index(#L, #I)",
                    "field[2, 0](#T)",
                    "convert(check(#I): Byte): int",
                    "match (#I) { | (0) => #I | (1) => #I }",
                ])
                .to_owned(),
            (Sort::Int, 5 | 6) => {
                format!("{}(#I, {})", self.pick(&["div", "mod", "quot", "rem"]), self.pick(&["1", "3", "-3", "256"]))
            }
            (Sort::Int, _) => self
                .pick(&[
                    "(#I + #I)",
                    "(#I - #I)",
                    "(#I * #I)",
                    "min(#I, #I)",
                    "max(#I, #I)",
                    "neg(#I)",
                    "abs(#I)",
                    "bit_and(#I, #I)",
                    "bit_or(#I, #I)",
                    "bit_xor(#I, #I)",
                    "convert(wrap(#I): Byte): int",
                    "convert(wrap(#I): Signed): int",
                    "convert(wrap(#I): Digit): int",
                ])
                .to_owned(),
            (Sort::Bool, 3..6) => format!("(#I {} #I)", self.pick(&["==", "!=", "<", "<=", ">", ">="])),
            (Sort::Bool, _) => self
                .pick(&[
                    "not(#B)",
                    "(#B && #B)",
                    "(#B || #B)",
                    "and(#B, #B, #B)",
                    "(#T == #T)",
                    "(#L < #L)",
                    "is[1](#T)",
                    "is[2](#T)",
                    "member(#I, #L)",
                    "exists (#x) in #>(member(#I, [1, 2]: list(int)) && #B)",
                ])
                .replace("member(#I, [", &format!("member(v{}, [", self.names + 1)),
            (Sort::List, _) => self.pick(&["cons(#I, #L)", "[#I, #I]: list(int)", "slice(#L, 1, 2)"]).to_owned(),
            (Sort::Tree, _) => "Tree.Fork(#I, #T)".to_owned(),
        };
        self.fill(&template, sort, size)
    }
}

fn model(seed: u64, undefined: &str, is_partial: bool) -> String {
    let scope = ["a", "b"].map(|name| (name.to_owned(), Sort::Int)).into();
    let mut writer = Writer { rng: Rng::with_seed(seed), scope, names: 0, function: 0, is_partial };
    let mut text = format!(
        "pir 1\nmodel twins labels mcrl2 undefined {undefined}\n\
         integers Byte = 0 .. 255\nintegers Signed = -128 .. 127\nintegers Digit = 0 .. 9\narray Row = 2 of int\n\
         data Tree = Leaf | Bud | Fork(item: int, rest: Tree)\ngate show\n\
         function raises(x: int): int = if (x == 2) then fail \"two\": int else x\n"
    );
    for function in 0..FUNCTIONS {
        writer.function = function;
        let again = format!("f{function}((n - 1), #I, b)");
        let template = match function % 3 {
            0 => "#I".to_owned(),
            1 => format!("if (n > 0) then {again} else #I"),
            _ => format!("if (n > 0) then (#I + {again}) else f{}(1, #I, a)", function - 1),
        };
        let body = writer.fill(&template, Sort::Int, if function == 0 { 2 } else { 5 });
        text += &format!("function f{function}(n: int, a: int, b: int): int = {body}\n");
    }
    let calls: Vec<String> = (0..FUNCTIONS).map(|function| format!("f{function}(2, x, y)")).collect();
    let numbers = NUMBERS.join(", ");
    let calls = calls.join(", ");
    text + &format!(
        "shared cell: int = 5\nshared row: Row = [3, -4]: Row\n\
         init choose (x: int, y: int) where (member(x, [{numbers}]: list(int)) && member(y, [{numbers}]: list(int))) \
         in act show(x, y, {calls}, (((x * y) + (x - $cell)) < div((y + index($row, mod(x, 2))), 7)))\n"
    )
}

/// What the search says and writes, which must not depend on machine code.
#[track_caller]
fn run_both(name: &str, text: &str) -> (Run, String) {
    let [interpreted, compiled] = ["never", "always"].map(|policy| {
        let folder = Folder::with(&[(name, text)]);
        let mut command = Command::new(env!("CARGO_BIN_EXE_pahub"));
        let run =
            folder.run(command.env("PAHUB_MACHINE_CODE", policy).args(["explore", name, "-o", "out.aut"]));
        let written = if run.status == 0 { folder.read("out.aut") } else { run.err.clone() };
        (run, written)
    });
    assert_eq!(interpreted.0.status, compiled.0.status, "{text}\n{}", compiled.0.err);
    assert_eq!(interpreted.1.lines().count(), compiled.1.lines().count(), "{text}");
    for (expected, found) in interpreted.1.lines().zip(compiled.1.lines()) {
        assert_eq!(expected, found, "{text}");
    }
    compiled
}

#[test]
fn random_functions_give_what_the_interpreter_gives() {
    let mut complete = 0;
    for seed in 0..18 {
        let (undefined, is_partial) = [("fails", false), ("value", true), ("fails", true)][seed as usize % 3];
        let text = model(seed, undefined, is_partial);
        let (run, _) = run_both("twins.pir", &text);
        assert!(run.status == 0 || is_partial, "{text}\n{}", run.err);
        complete += usize::from(run.status == 0);
    }
    assert!(complete >= 10, "only {complete} searches came to their end");
}

fn calling(functions: &str, call: &str) -> String {
    format!(
        "pir 1\nmodel calls labels mcrl2 undefined fails\ngate show\n{functions}\ninit act show({call})\n"
    )
}

#[test]
fn deep_and_long_recursions_end() {
    for (functions, call, result) in [
        (
            "function sum(n: int): int = if (n == 0) then 0 else (n + sum((n - 1)))",
            "sum(150000)",
            "11250075000",
        ),
        (
            "function fib(n: int): int = if (n < 2) then n else (fib((n - 1)) + fib((n - 2)))",
            "fib(20)",
            "6765",
        ),
        (
            "function even(n: int): bool = if (n == 0) then true else odd((n - 1))\n\
             function odd(n: int): bool = if (n == 0) then false else even((n - 1))",
            "not(even(500001))",
            "true",
        ),
        (
            "function retry(n: int): int = catch (if (n > 0) then fail \"again\": int else 7) { \"again\" => retry((n - 1)) }",
            "retry(300000)",
            "7",
        ),
    ] {
        let (_, written) = run_both("calls.pir", &calling(functions, call));
        assert!(written.contains(&format!("\"show({result})\"")), "{call} gave {written}");
    }
}

#[test]
fn endless_recursion_is_refused() {
    let text = calling("function up(n: int): int = (1 + up((n + 1)))", "up(0)");
    run_both("calls.pir", &text).0.expect(2, &["`up` does not seem to end", "nest more than"]);
}
