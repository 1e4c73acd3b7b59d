//! Seeded random programs, against an interpreter of their own and against their emitted LNT.

use std::collections::BTreeSet;

use fastrand::Rng;
use pahub_test_support::{accepted, read_lnt, through_lnt, traces};

use crate::generators::{Code, VARIABLES, code};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Run {
    values: [usize; VARIABLES],
    trace: String,
    leaving: Option<usize>,
}

impl Code {
    fn runs(&self, mut run: Run) -> BTreeSet<Run> {
        let then = |runs: BTreeSet<Run>, next: &Code| {
            runs.into_iter().flat_map(|run| next.runs(run)).collect::<BTreeSet<Run>>()
        };
        match self {
            _ if run.leaving.is_some() => {}
            Code::Add(x, y) => run.values[*x] = (run.values[*x] + run.values[*y] + 1) % 3,
            Code::Send(x) => run.trace += &format!("A !{}; ", run.values[*x]),
            Code::Break(at) => run.leaving = Some(*at),
            Code::Receive(x) => {
                let received = |value| {
                    run.values[*x] = value;
                    Run { trace: format!("{}B !{value}; ", run.trace), ..run }
                };
                return (0..2).map(received).collect();
            }
            Code::Sequence(parts) => return then(parts[0].runs(run), &parts[1]),
            Code::If(x, parts) => return parts[usize::from(run.values[*x] != 1)].runs(run),
            Code::Alt(parts) => return &parts[0].runs(run.clone()) | &parts[1].runs(run),
            Code::Hide(body) => return body.runs(run),
            Code::Loop(at, body) => {
                let ended = then(body.runs(run), body).into_iter();
                return ended
                    .map(|run| Run { leaving: run.leaving.filter(|left| left != at), ..run })
                    .collect();
            }
        }
        [run].into()
    }
}

#[test]
fn lnt_programs_do_what_a_direct_interpreter_does() {
    for seed in 0..300 {
        let code = code(&mut Rng::with_seed(seed), 4, 0);
        let text = code.program();
        let runs = code.runs(Run { values: [0, 1, 2], trace: String::new(), leaving: None });
        let expected: BTreeSet<String> =
            runs.iter().map(|run| format!("{}A !{}; exit", run.trace, run.values[0])).collect();
        let model = accepted(read_lnt(&text));
        assert_eq!(traces(&model), expected, "{text}");
        assert_eq!(traces(&through_lnt(&model)), expected, "{text}");
    }
}
