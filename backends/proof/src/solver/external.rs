//! z3 or cvc5, as a process of its own. One that dies, hangs or talks nonsense is ended, and its answer is "unknown".

use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use easy_smt::{Context, ContextBuilder, SExpr};
use pahub_base::Budget;
use rustc_hash::{FxHashMap, FxHashSet};
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

use super::smtlib::{self, integer, list, plain_name, word};
use super::{Reply, Solver};
use crate::setback::Done;
use crate::term::{Term, Terms, Valuation};

/// `easy-smt` hides its child, and waits for two answers before it returns. So a shell gives those and its own process
/// id, and then becomes the solver.
const LAUNCHER: &str = r#"echo success; echo success; echo $$; exec "$0" "$@" 2>/dev/null"#;
/// A solver has this long to heed its own time limit, before it is ended.
const GRACE: Duration = Duration::from_millis(1500);
const POLL: Duration = Duration::from_millis(10);
const MOST_FAILURES: u32 = 3;

/// An installed solver.
#[derive(Clone, Debug)]
pub struct Program {
    pub name: &'static str,
    path: PathBuf,
}

impl Program {
    /// The first that is on `PATH`, of z3 and cvc5.
    pub fn find() -> Option<Program> {
        let folders: Vec<PathBuf> = std::env::split_paths(&std::env::var_os("PATH")?).collect();
        // An empty or relative entry would run whatever lies beside a model.
        let folders = folders.iter().filter(|folder| folder.is_absolute() && cfg!(unix));
        let find = |name| {
            folders
                .clone()
                .map(|folder| folder.join(name))
                .find(|path| path.is_file())
                .map(|path| Program { name, path })
        };
        ["z3", "cvc5"].into_iter().find_map(find)
    }

    pub fn reads_horn_clauses(&self) -> bool {
        self.name == "z3"
    }

    fn arguments(&self) -> &'static [&'static str] {
        match self.name {
            // Its older arithmetic is twice as fast on many small questions.
            "z3" => &["-smt2", "-in", "-v:0", "-memory:4096", "smt.arith.solver=2"],
            _ => &["--quiet", "--lang=smt2", "--incremental"],
        }
    }

    fn time_limit(&self, time: Duration) -> String {
        let option = if self.name == "z3" { "timeout" } else { "tlimit-per" };
        format!("(set-option :{option} {})\n", time.as_millis().max(1))
    }
}

/// A running solver. Dropping it ends the process.
struct Process {
    context: Context,
    id: Pid,
}

/// Ends a process that has not been waited for, with all that it has started, since those may hold its pipes.
fn kill(id: Pid) {
    let Ok(mut system) = System::new() else { return };
    system.refresh_processes_specifics(
        ProcessesToUpdate::All,
        true,
        ProcessRefreshKind::nothing().without_tasks(),
    );
    let mut doomed = vec![id];
    while let Some(parent) = doomed.pop() {
        doomed.extend(
            system.processes().iter().filter(|(_, own)| own.parent() == Some(parent)).map(|(id, _)| *id),
        );
        system.process(parent).inspect(|process| _ = process.kill());
    }
}

impl Process {
    fn start(program: &Program, preamble: &str, until: Instant, budget: &Budget) -> Option<Process> {
        let arguments = ["-c".into(), LAUNCHER.into(), program.path.clone().into_os_string()];
        let arguments = arguments.into_iter().chain(program.arguments().iter().map(Into::into));
        let mut context = ContextBuilder::new().solver("/bin/sh").solver_args(arguments).build().ok()?;
        let id = context.raw_recv().ok()?;
        let mut process = Process { id: Pid::from_u32(word(&context, id)?.parse().ok()?), context };
        // The solver still acknowledges the two commands of `easy-smt`. Solvers differ on whether they do the next too.
        let commands = format!("(set-option :print-success false)\n{preamble}(get-info :name)");
        process.converse(until, budget, |context| {
            context.raw_send(context.atom(commands)).ok()?;
            (0..4).find(|_| context.raw_recv().is_ok_and(|reply| word(context, reply) != Some("success")))
        })?;
        Some(process)
    }

    /// Talks to it while another thread waits to end it, at a moment or at a limit of the budget.
    fn converse<T>(
        &mut self,
        until: Instant,
        budget: &Budget,
        talk: impl FnOnce(&mut Context) -> Option<T>,
    ) -> Option<T> {
        let (done, waiting) = mpsc::channel::<()>();
        let id = self.id;
        std::thread::scope(|threads| {
            let watch = move || {
                while waiting.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                    if Instant::now() >= until || budget.check().is_err() {
                        return kill(id);
                    }
                }
            };
            std::thread::Builder::new().spawn_scoped(threads, watch).ok()?;
            let result = talk(&mut self.context);
            drop(done);
            result
        })
    }
}

fn ask(context: &mut Context, commands: String) -> Option<SExpr> {
    context.raw_send(context.atom(commands)).ok()?;
    context.raw_recv().ok()
}

pub struct External {
    pub program: Program,
    /// How long one question may take.
    patience: Duration,
    /// How often it has died, hung or talked nonsense.
    pub failures: u32,
    process: Option<Process>,
    /// The variables that the process knows, and the facts for which it has a switch.
    declared: Vec<Term>,
    known: FxHashSet<Term>,
}

impl External {
    pub fn new(program: Program, patience: Duration) -> External {
        External {
            program,
            patience,
            failures: 0,
            process: None,
            declared: Vec::new(),
            known: FxHashSet::default(),
        }
    }

    pub fn set_patience(&mut self, patience: Duration) {
        if std::mem::replace(&mut self.patience, patience) != patience {
            self.process = None;
        }
    }

    /// Whether it has failed so often that it is not started again.
    pub fn is_broken(&self) -> bool {
        self.failures >= MOST_FAILURES
    }

    fn started(&self, preamble: &str, budget: &Budget) -> Option<Process> {
        let preamble = self.program.time_limit(self.patience) + preamble;
        let until = Instant::now() + self.patience + GRACE;
        (!self.is_broken()).then(|| Process::start(&self.program, &preamble, until, budget))?
    }

    /// Counts a conversation that has broken off, unless a limit is the cause.
    fn judged<T>(&mut self, result: Option<T>, budget: &Budget) -> Done<Option<T>> {
        if result.is_none() {
            self.process = None;
            budget.check()?;
            self.failures += 1;
        }
        Ok(result)
    }

    /// The commands that ask a question. Each fact is switched on by a Boolean, so that it is sent only once.
    fn question(&mut self, terms: &Terms, facts: &[Term], goal: Term) -> String {
        let mut commands = String::new();
        if self.known.len() > 3 * facts.len() + self.declared.len() + 300 {
            commands += "(pop 1)\n(push 1)\n";
            self.declared.clear();
            self.known.clear();
        }
        let new: Vec<Term> = facts.iter().copied().filter(|&fact| self.known.insert(fact)).collect();
        for variable in terms.variables(new.iter().copied().chain([goal])) {
            if self.known.insert(variable) {
                self.declared.push(variable);
                commands += &smtlib::declaration(&plain_name(variable), terms.range(variable));
            }
        }
        for fact in new {
            let text = smtlib::text(terms, fact, &plain_name);
            commands += &format!("(declare-const f{0} Bool) (assert (=> f{0} {text}))\n", fact.index());
        }
        let switches: Vec<String> = facts.iter().map(|fact| format!("f{}", fact.index())).collect();
        let check = if facts.is_empty() {
            "(check-sat)".to_owned()
        } else {
            format!("(check-sat-assuming ({}))", switches.join(" "))
        };
        commands + &format!("(push 1) (assert {})\n{check}", smtlib::text(terms, goal, &plain_name))
    }

    /// Asks for a predicate `Inv` that satisfies some Horn clauses. `read` gets its parameters and its body.
    pub fn solve_horn_clauses<T>(
        &mut self,
        clauses: &str,
        budget: &Budget,
        read: impl FnOnce(&Context, &[SExpr], SExpr) -> Option<T>,
    ) -> Done<Option<T>> {
        // With these transformations, the answer would have quantifiers.
        let options = ["slice", "inline_linear", "inline_eager"]
            .map(|name| format!("(set-option :fp.xform.{name} false)\n"));
        let until = Instant::now() + self.patience + GRACE;
        let talk = |context: &mut Context| {
            let verdict = ask(context, format!("{clauses}(check-sat)"))?;
            if word(context, verdict)? != "sat" {
                return Some(None);
            }
            let model = ask(context, "(get-model)".to_owned())?;
            let definition = list(context, model)?.iter().find_map(|&own| match *list(context, own)? {
                [_, name, parameters, _, body] if word(context, name) == Some("Inv") => {
                    Some((list(context, parameters)?, body))
                }
                _ => None,
            });
            Some(definition.and_then(|(parameters, body)| read(context, parameters, body)))
        };
        let process = self.started(&(options.concat() + "(set-logic HORN)\n"), budget);
        let result = process.and_then(|mut process| process.converse(until, budget, talk));
        // It may well overrun its time on Horn clauses, and still be of use for other questions.
        budget.check()?;
        Ok(result.flatten())
    }
}

fn reply(context: &mut Context, question: String, facts: &[Term], variables: &[Term]) -> Option<Reply> {
    let verdict = ask(context, question)?;
    let reply = match word(context, verdict)? {
        "unknown" => Reply::Unknown,
        "unsat" if facts.is_empty() => Reply::Unsatisfiable(Vec::new()),
        "unsat" => {
            let core = ask(context, "(get-unsat-assumptions)".to_owned())?;
            let by_number: FxHashMap<usize, Term> = facts.iter().map(|&fact| (fact.index(), fact)).collect();
            let fact =
                |&own: &SExpr| by_number.get(&word(context, own)?.strip_prefix('f')?.parse().ok()?).copied();
            Reply::Unsatisfiable(list(context, core)?.iter().map(fact).collect::<Option<_>>()?)
        }
        "sat" if variables.is_empty() => Reply::Satisfiable(Valuation::default()),
        "sat" => {
            let names: Vec<String> = variables.iter().copied().map(plain_name).collect();
            let values = ask(context, format!("(get-value ({}))", names.join(" ")))?;
            let pairs = list(context, values).filter(|pairs| pairs.len() == variables.len())?;
            let value = |(&variable, &pair): (&Term, &SExpr)| {
                Some((variable, integer(context, *list(context, pair)?.get(1)?)?))
            };
            variables
                .iter()
                .zip(pairs)
                .map(value)
                .collect::<Option<_>>()
                .map_or(Reply::Unknown, Reply::Satisfiable)
        }
        _ => return None,
    };
    context.raw_send(context.atom("(pop 1)")).ok().map(|()| reply)
}

impl Solver for External {
    fn solve(&mut self, terms: &Terms, facts: &[Term], goal: Term, budget: &Budget) -> Done<Reply> {
        budget.check()?;
        if self.process.is_none() {
            self.declared.clear();
            self.known.clear();
            self.process = self
                .started("(set-option :produce-unsat-assumptions true)\n(set-logic ALL)\n(push 1)\n", budget);
        }
        let question = self.question(terms, facts, goal);
        let until = Instant::now() + self.patience + GRACE;
        let talk = |context: &mut Context| reply(context, question, facts, &self.declared);
        let result = self.process.as_mut().and_then(|process| process.converse(until, budget, talk));
        Ok(match self.judged(result, budget)? {
            Some(Reply::Satisfiable(mut solution)) => {
                let is_right =
                    facts.iter().chain([&goal]).all(|&own| solution.holds(terms, own) == Some(true));
                if is_right { Reply::Satisfiable(solution) } else { Reply::Unknown }
            }
            reply => reply.unwrap_or(Reply::Unknown),
        })
    }
}
