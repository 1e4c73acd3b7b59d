//! Recursion at the limits of evaluation.

use crate::common::{Folder, Run};

/// What the search says, and what it writes.
fn explore(text: &str) -> (Run, String) {
    let folder = Folder::with(&[("calls.pir", text)]);
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_pahub"));
    let run = folder.run(command.args(["explore", "calls.pir", "-o", "out.aut"]));
    let written = if run.status == 0 { folder.read("out.aut") } else { String::new() };
    (run, written)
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
        let (_, written) = explore(&calling(functions, call));
        assert!(written.contains(&format!("\"show({result})\"")), "{call} gave {written}");
    }
}

#[test]
fn endless_recursion_is_refused() {
    let text = calling("function up(n: int): int = (1 + up((n + 1)))", "up(0)");
    explore(&text).0.expect(2, &["`up` does not seem to end", "nest more than"]);
}
